//! The JUnit XML report that CI services read.

use std::fmt::Write;

use quick_xml::escape::escape;

use crate::console::printable;

/// The result of one test, for a `<testcase>` element.
pub(super) struct Case<'a> {
    pub(super) name: &'a str,
    pub(super) seconds: f64,
    pub(super) failure: Option<String>,
}

/// Escapes text for XML, which cannot hold control characters, U+FFFE or U+FFFF even as entities.
fn text(raw: &str) -> String {
    escape(printable(raw).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}

pub(super) fn report(cases: &[Case]) -> String {
    let tests = cases.len();
    let failures = cases.iter().filter(|c| c.failure.is_some()).count();
    let time: f64 = cases.iter().map(|case| case.seconds).sum();
    let totals = format!(r#"tests="{tests}" failures="{failures}" errors="0" time="{time:.3}""#);
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    _ = writeln!(xml, "<testsuites {totals}>\n  <testsuite name=\"scenarios\" {totals}>");
    for Case { name, seconds, failure } in cases {
        let name = text(name);
        _ = write!(
            xml,
            r#"    <testcase classname="scenarios" name="{name}" time="{seconds:.3}">"#
        );
        if let Some(failure) = failure {
            let message = text(failure.lines().next().unwrap_or_default());
            _ = write!(xml, r#"<failure message="{message}">{}</failure>"#, text(failure));
        }
        xml.push_str("</testcase>\n");
    }
    xml + "  </testsuite>\n</testsuites>\n"
}
