//! A square map with a legend under it, as a PNG.

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::ascii::FONT_7X13;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Baseline, Text};
use farwater::Error;

pub(crate) type Colour = [u8; 3];

const LINE: u32 = 18;
const MARGIN: i32 = 8;
const COLUMN: u32 = 128;

pub(crate) struct Picture {
    size: Size,
    /// In rows from the top.
    pixels: Vec<Colour>,
}

impl Picture {
    /// `map` is a square of `edge` pixels.
    pub(crate) fn new(
        map: Vec<Colour>,
        edge: u32,
        captions: &[String],
        legend: &[(Colour, String)],
    ) -> Self {
        let columns = (edge / COLUMN).max(1);
        let lines = captions.len() as u32 + (legend.len() as u32).div_ceil(columns);
        let mut picture =
            Self { size: Size::new(edge, edge + LINE * lines + MARGIN as u32), pixels: map };
        picture.pixels.resize((edge * picture.size.height) as usize, [255; 3]);
        let place = |column: u32, line: u32| {
            Point::new((column * COLUMN) as i32 + MARGIN, (edge + line * LINE) as i32 + MARGIN)
        };
        for (line, caption) in (0..).zip(captions) {
            picture.write(caption, place(0, line));
        }
        for (index, ([red, green, blue], label)) in (0..).zip(legend) {
            let at = place(index % columns, captions.len() as u32 + index / columns);
            let Ok(()) = picture.fill_solid(
                &Rectangle::new(at, Size::new(12, 12)),
                Rgb888::new(*red, *green, *blue),
            );
            picture.write(label, at + Point::new(17, 0));
        }
        picture
    }

    fn write(&mut self, text: &str, at: Point) {
        let style = MonoTextStyle::new(&FONT_7X13, Rgb888::BLACK);
        let Ok(_) = Text::with_baseline(text, at, style, Baseline::Top).draw(self);
    }

    pub(crate) fn to_png(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size.width, self.size.height);
        encoder.set_color(png::ColorType::Rgb);
        let written = encoder
            .write_header()
            .and_then(|mut png| png.write_image_data(self.pixels.as_flattened()));
        written.map(|()| bytes).map_err(Error::failure)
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
