//! Pictures with a legend under them, as PNGs.

pub(crate) mod extent;
pub(crate) mod gltf;
pub(crate) mod meshes;
pub(crate) mod oblique;
mod planet;
pub(crate) mod tiles;
mod window;

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::ascii::FONT_7X13;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Baseline, Text};
use farwater::Error;

pub(crate) use self::planet::Survey;

/// Red, green and blue, in sRGB.
pub(crate) type Colour = [u8; 3];

const LINE: u32 = 18;
const MARGIN: i32 = 8;
const COLUMN: u32 = 128;

fn shade(colour: Colour, light: f64) -> Colour {
    colour.map(|part| (f64::from(part) * light) as u8)
}

fn mix(from: Colour, to: Colour, share: f64) -> Colour {
    [0, 1, 2]
        .map(|at| (f64::from(from[at]) * (1.0 - share) + f64::from(to[at]) * share + 0.5) as u8)
}

fn png(
    [width, height]: [u32; 2],
    colour: png::ColorType,
    depth: png::BitDepth,
    pixels: &[u8],
) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    let written = encoder.write_header().and_then(|mut png| png.write_image_data(pixels));
    written.map(|()| bytes).map_err(Error::failure)
}

/// A rendered map or view, with the caption and legend that go under it in the PNG.
pub(crate) struct Drawing {
    size: [u32; 2],
    /// In rows from the top.
    pixels: Vec<Colour>,
    pub(crate) caption: String,
    pub(crate) legend: Vec<(Colour, String)>,
    /// The fraction of the pixels in each class, for a map of classes such as biomes.
    pub(crate) shares: Vec<(&'static str, f64)>,
}

/// The pixels of the final image, as a target on which `embedded_graphics` draws the legend.
struct Picture {
    size: Size,
    pixels: Vec<Colour>,
}

impl Drawing {
    pub(crate) fn into_png(self) -> Result<Vec<u8>, Error> {
        let Self { size: [width, height], pixels, caption, legend, .. } = self;
        let columns = (width / COLUMN).max(1);
        let lines = 1 + (legend.len() as u32).div_ceil(columns);
        let size = Size::new(width, height + LINE * lines + MARGIN as u32);
        let mut picture = Picture { size, pixels };
        picture.pixels.resize((width * size.height) as usize, [255; 3]);
        let place = |column: u32, line: u32| {
            Point::new((column * COLUMN) as i32 + MARGIN, (height + line * LINE) as i32 + MARGIN)
        };
        picture.write(&caption, place(0, 0));
        for (index, ([red, green, blue], label)) in (0..).zip(&legend) {
            let at = place(index % columns, 1 + index / columns);
            let Ok(()) = picture.fill_solid(
                &Rectangle::new(at, Size::new(12, 12)),
                Rgb888::new(*red, *green, *blue),
            );
            picture.write(label, at + Point::new(17, 0));
        }
        png(
            [width, size.height],
            png::ColorType::Rgb,
            png::BitDepth::Eight,
            picture.pixels.as_flattened(),
        )
    }
}

impl Picture {
    fn write(&mut self, text: &str, at: Point) {
        let style = MonoTextStyle::new(&FONT_7X13, Rgb888::BLACK);
        let Ok(_) = Text::with_baseline(text, at, style, Baseline::Top).draw(self);
    }
}

impl OriginDimensions for Picture {
    fn size(&self) -> Size {
        self.size
    }
}

impl DrawTarget for Picture {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(at, colour) in pixels {
            if self.bounding_box().contains(at) {
                let index = at.y as usize * self.size.width as usize + at.x as usize;
                self.pixels[index] = [colour.r(), colour.g(), colour.b()];
            }
        }
        Ok(())
    }
}
