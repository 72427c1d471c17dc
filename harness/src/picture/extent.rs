//! The part of the world that the user wants in a picture or an export.

use farwater::Error;
use farwater::math::{Fixed, Position};

/// The values of `--at`, `--width` and `--pixels`. Where one is `None`, each layer picks its own default.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) centre: Option<Position>,
    pub(crate) width: Option<Fixed>,
    pub(crate) pixels: u32,
}

impl Extent {
    pub(crate) fn parse(args: &crate::cli::pictures::Scene, pixels: u32) -> Result<Self, Error> {
        let number = |text: &str, flag: &str| {
            text.trim()
                .parse::<Fixed>()
                .map_err(|error| Error::input(format_args!("`{flag}`: {error}")))
        };
        let centre = args.at.as_ref().map(|text| {
            let (x, y) = text.split_once(',').ok_or_else(|| Error::input("`--at` takes X,Y"))?;
            Ok::<_, Error>(Position::new(number(x, "--at")?, number(y, "--at")?, 0))
        });
        let width = args.width.as_ref().map(|text| number(text, "--width")).transpose()?;
        if width.is_some_and(|width| width <= Fixed::ZERO) {
            return Err(Error::input("`--width` must be above zero"));
        }
        Ok(Self { centre: centre.transpose()?, width, pixels })
    }
}
