//! Maps of a planet.

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::math::Fixed;
use farwater::terrain::Climate;
use farwater::voxel::VoxelGrid;

use super::window::Window;
use super::{Colour, Drawing, mix, shade};
use crate::cli::pictures::Layer;
use crate::picture::extent::Extent;

/// Indexed by the engine's enum of biomes, so it must keep the same order.
const BIOMES: [(&str, Colour); 10] = [
    ("ocean", [38, 88, 150]),
    ("sea ice", [208, 226, 238]),
    ("ice", [246, 248, 250]),
    ("tundra", [156, 160, 136]),
    ("taiga", [60, 104, 80]),
    ("forest", [70, 134, 62]),
    ("grassland", [156, 180, 96]),
    ("desert", [226, 202, 146]),
    ("savanna", [184, 176, 88]),
    ("rainforest", [26, 102, 46]),
];
const PLATES: [(&str, Colour); 4] = [
    ("oceanic", [96, 140, 186]),
    ("continental", [200, 180, 130]),
    ("meeting", [200, 40, 30]),
    ("parting", [30, 190, 110]),
];

/// A colour ramp: colours at ascending values, with blends between them.
type ColourRamp = [(f64, Colour)];

/// Heights in cells, for a grid of the usual height. Other grids scale them by [`Survey::tallness`].
const HEIGHTS: &ColourRamp = &[
    (-8000.0, [8, 22, 66]),
    (-3000.0, [34, 82, 148]),
    (-1.0, [126, 186, 222]),
    (0.0, [78, 134, 76]),
    (500.0, [170, 186, 112]),
    (1500.0, [196, 164, 104]),
    (3000.0, [140, 104, 84]),
    (5500.0, [250, 250, 250]),
];
const TEMPERATURES: &ColourRamp = &[
    (-30.0, [250, 250, 255]),
    (-15.0, [130, 130, 210]),
    (0.0, [110, 190, 220]),
    (10.0, [150, 206, 130]),
    (20.0, [246, 214, 100]),
    (30.0, [208, 60, 40]),
];
const MOISTURES: &ColourRamp = &[
    (0.0, [170, 100, 50]),
    (0.2, [230, 200, 130]),
    (0.4, [170, 200, 120]),
    (0.6, [60, 156, 110]),
    (1.0, [16, 70, 130]),
];

fn on_ramp(value: f64, ramp: &ColourRamp) -> Colour {
    ramp.windows(2).fold(ramp[0].1, |colour, pair| {
        mix(colour, pair[1].1, ((value - pair[0].0) / (pair[1].0 - pair[0].0)).clamp(0.0, 1.0))
    })
}

/// What a map needs of a [`Climate`], in a fifth of the memory.
#[derive(Clone, Copy)]
struct Sample {
    plate: u8,
    continental: bool,
    biome: u8,
    convergence: f32,
    height: f32,
    /// The height that is used for hill shading.
    relief: f32,
    temperature: f32,
    moisture: f32,
}

/// A planet's climate, sampled once for each pixel. Every layer of a planet map is drawn from it.
pub(crate) struct Survey {
    window: Window,
    samples: Vec<Sample>,
    cells_per_pixel: f64,
    /// The grid's height divided by the usual height.
    tallness: f64,
}

impl Survey {
    pub(crate) fn new(world: &World, asked: Extent) -> Result<Self, Error> {
        let found = world.get_resource::<VoxelGrid>().and_then(|grid| Some((grid, grid.planet()?)));
        let (grid, planet) = found.ok_or_else(|| Error::input("this layer needs `[planet]`"))?;
        let first = grid.first();
        let [around, depth, height] = grid.size();
        let rows =
            (f64::from(asked.pixels) * (depth as f64 / around as f64).min(1.0)).ceil() as u32;
        let window = Window {
            centre: asked.centre.unwrap_or(grid.corner([
                first[0] + around / 2,
                first[1] + depth / 2,
                0,
            ])),
            width: asked.width.unwrap_or(grid.cell_size() * Fixed::from_int(around.max(depth))),
            size: [asked.pixels, if asked.width.is_some() { asked.pixels } else { rows }],
        };
        let cells_per_pixel =
            window.width.to_f64() / grid.cell_size().to_f64() / f64::from(asked.pixels);
        // The climate is several times as quick to compute where coordinates are multiples of 32.
        let grain = if cells_per_pixel > 128.0 { !31 } else { !0 };
        let hills = if cells_per_pixel * 8192.0 > around as f64 { 0.25 } else { 1.0 };
        let samples = window.sample(|position| {
            let [x, y, _] = grid.cell_at(position);
            let climate @ Climate { plate, continental, .. } =
                planet.climate([x & grain, y & grain]);
            let height = climate.height.to_f32();
            let mean = climate.mean_height.to_f32();
            Ok(Sample {
                plate,
                continental,
                biome: climate.biome as u8,
                convergence: climate.convergence.to_f32(),
                height,
                relief: mean + (height - mean) * hills,
                temperature: climate.temperature.to_f32(),
                moisture: climate.moisture.to_f32(),
            })
        })?;
        Ok(Self { window, samples, cells_per_pixel, tallness: height as f64 / 24_576.0 })
    }

    /// The samples to the west and to the north of a pixel, or its own at an edge.
    fn before(&self, index: usize) -> [Sample; 2] {
        let width = self.window.size[0] as usize;
        let west = index - usize::from(!index.is_multiple_of(width));
        [west, index.checked_sub(width).unwrap_or(index)].map(|at| self.samples[at])
    }

    /// Hill shading, lit from the north-west. Slopes look gentler at a coarser scale, so they are exaggerated
    /// more.
    fn light(&self, index: usize) -> f64 {
        let own = self.samples[index];
        let [west, north] = self.before(index);
        let rise = f64::from(2.0 * own.relief - west.relief - north.relief) / self.cells_per_pixel;
        let gain = (self.cells_per_pixel / 60.0).max(0.3).powf(0.4)
            * if own.height < 0.0 { 0.25 } else { 1.0 };
        1.0 + (rise * gain * 0.7).clamp(-0.4, 0.25)
    }

    pub(crate) fn draw(&self, layer: Layer) -> Drawing {
        let all = || self.samples.iter().enumerate();
        let is_edge = |index: usize, key: fn(Sample) -> u8| {
            self.before(index).iter().any(|other| key(*other) != key(self.samples[index]))
        };
        let coast = |index| if is_edge(index, |it| u8::from(it.height < 0.0)) { 0.6 } else { 1.0 };
        let scaled = |ramp: &ColourRamp,
                      unit: f64,
                      sign: &str,
                      read: &dyn Fn(usize, &Sample) -> (f32, f64)| {
            let colour = |(value, light)| shade(on_ramp(f64::from(value) / unit, ramp), light);
            let legend = ramp.iter().map(|(value, colour)| {
                (*colour, format!("{}{sign}", (value * unit * 10.0).round() / 10.0))
            });
            self.window
                .drawing(all().map(|(at, it)| colour(read(at, it))).collect(), legend.collect())
        };
        match layer {
            Layer::Height => {
                scaled(HEIGHTS, self.tallness, " cells", &|at, it| (it.height, self.light(at)))
            }
            Layer::Temperature => {
                scaled(TEMPERATURES, 1.0, " C", &|at, it| (it.temperature, coast(at)))
            }
            Layer::Moisture => scaled(MOISTURES, 1.0, "", &|at, it| {
                (it.moisture, coast(at) * if it.height < 0.0 { 0.72 } else { 1.0 })
            }),
            Layer::Plates => {
                let pixels = all().map(|(index, it)| {
                    let own = shade(
                        PLATES[usize::from(it.continental)].1,
                        0.84 + 0.05 * f64::from(it.plate % 7),
                    );
                    let edge = PLATES[if it.convergence > 0.0 { 2 } else { 3 }].1;
                    let light =
                        if is_edge(index, |it| it.plate) { 0.15 } else { coast(index).max(0.8) };
                    shade(mix(own, edge, 0.8 * f64::from(it.convergence.powi(2).min(1.0))), light)
                });
                self.window.drawing(
                    pixels.collect(),
                    PLATES.map(|(name, colour)| (colour, name.to_owned())).into(),
                )
            }
            _ => {
                let classes = all().map(|(index, it)| {
                    let class = usize::from(it.biome);
                    let depth = f64::from(it.height) / self.tallness;
                    let own = BIOMES[class % BIOMES.len()].1;
                    let colour =
                        if class == 0 { mix(own, on_ramp(depth, HEIGHTS), 0.5) } else { own };
                    (class, shade(colour, if class == 1 { 1.0 } else { self.light(index) }))
                });
                self.window.of_classes(&Vec::from_iter(classes), &BIOMES)
            }
        }
    }

    /// A PNG in which each pixel is 32,768 more than the height in cells.
    pub(crate) fn grey_heights(&self) -> Result<Vec<u8>, Error> {
        let grey = |it: &Sample| ((it.height + 32_768.0).round() as u16).to_be_bytes();
        let bytes = Vec::from_iter(self.samples.iter().flat_map(grey));
        super::png(self.window.size, png::ColorType::Grayscale, png::BitDepth::Sixteen, &bytes)
    }
}
