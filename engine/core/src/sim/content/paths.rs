//! Paths that must stay inside the content, on every platform alike.

const MAX_BYTES: usize = 1024;

/// The path in its plain form, or why it is refused.
pub(crate) fn confine(path: &str) -> Result<String, &'static str> {
    if path.len() > MAX_BYTES {
        return Err("a path has at most 1024 bytes");
    } else if path.contains(char::is_control) {
        return Err("the path has a control character");
    } else if path.starts_with(['/', '\\']) {
        return Err("the path is absolute");
    } else if path.contains(':') {
        return Err("the path has a drive letter or a colon");
    }
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop().ok_or("the path leaves the content folder")?,
            // Windows drops them, which would make `.. ` a way out.
            _ if part.trim_end_matches(['.', ' ']).is_empty() => {
                return Err("a part of the path is only dots and spaces");
            }
            _ if is_device(part) => return Err("the path has a Windows device name"),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { Err("the path names no file") } else { Ok(parts.join("/")) }
}

/// Whether `part` is a reserved Windows device name, such as `NUL`. It is one with any extension too.
fn is_device(part: &str) -> bool {
    let stem = part.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let number = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
        || number.is_some_and(|n| n.chars().count() == 1 && "0123456789¹²³".contains(n))
}
