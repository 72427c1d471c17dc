//! An app that draws to an image, one picture at a time.

use std::path::Path;
use std::sync::mpsc;

use bevy::camera::{RenderTarget, Viewport};
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::TextureFormat;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use farwater_bevy::prelude::*;
use farwater_bevy::render::{DebugGizmos, Terrain};
use skirmish_play::camera;

const SIZE: UVec2 = UVec2::new(960, 540);
/// The frames for which all must be loaded, and then those that are drawn before a picture is taken.
const SETTLING_FRAMES: usize = 4;
const MAX_FRAMES: usize = 100_000;
/// The sky, the fog and shadows are paler than this.
const MIN_SATURATION: f32 = 0.4;

pub(crate) struct Studio {
    app: App,
    target: Handle<Image>,
}

#[derive(PartialEq)]
pub(crate) struct Picture(Image);

impl Studio {
    pub(crate) fn new() -> Self {
        let plugins = DefaultPlugins
            .set(WindowPlugin {
                primary_window: None,
                exit_condition: ExitCondition::DontExit,
                ..default()
            })
            .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
            .disable::<WinitPlugin>()
            .disable::<PipelinedRenderingPlugin>();
        let mut app = App::new();
        app.add_plugins((plugins, FarwaterPlugin::default(), camera::sky));
        app.finish();
        app.cleanup();
        let image = Image::new_target_texture(SIZE.x, SIZE.y, TextureFormat::Rgba8UnormSrgb, None);
        let target = app.world_mut().resource_mut::<Assets<Image>>().add(image);
        Self { app, target }
    }

    pub(crate) fn session(&self) -> &Session {
        self.app.world().resource()
    }

    pub(crate) fn set_gizmos(&mut self, gizmos: DebugGizmos) {
        self.app.insert_resource(gizmos);
    }

    /// Starts a world, paused.
    pub(crate) fn start(&mut self, source: Source) -> Result {
        self.app.insert_resource(source.paused());
        // The old world ends, the new one starts, and its first status comes.
        (0..3).try_for_each(|_| self.update())
    }

    fn update(&mut self) -> Result {
        self.session().wait();
        self.app.update();
        match self.session().state() {
            SessionState::Failed(error) => Err(error.clone().into()),
            _ => Ok(()),
        }
    }

    /// A picture with a camera for each viewpoint, side by side.
    pub(crate) fn take<const N: usize>(
        &mut self,
        views: [(Viewpoint, Transform); N],
    ) -> Result<Picture> {
        let world = self.app.world_mut();
        let viewpoints = views.map(|(viewpoint, pose)| {
            (world.spawn((viewpoint, children![camera::sun()])).id(), pose)
        });
        // Drawing is slow without a GPU, so the cameras come when all is loaded.
        self.settle()?;
        let size = UVec2::new(SIZE.x / N as u32, SIZE.y);
        for (order, (viewpoint, pose)) in (0..).zip(viewpoints) {
            let viewport = Viewport {
                physical_position: size * UVec2::X * order,
                physical_size: size,
                ..default()
            };
            let settings = Camera { order: order as isize, viewport: Some(viewport), ..default() };
            let target = RenderTarget::Image(self.target.clone().into());
            self.app.world_mut().spawn((
                camera::camera(),
                settings,
                target,
                pose,
                ChildOf(viewpoint),
            ));
        }
        (0..SETTLING_FRAMES).try_for_each(|_| self.update())?;
        let picture = self.capture()?;
        for (viewpoint, _) in viewpoints {
            self.app.world_mut().despawn(viewpoint);
        }
        Ok(picture)
    }

    fn settle(&mut self) -> Result {
        let mut settled = 0;
        for _ in 0..MAX_FRAMES {
            self.update()?;
            settled = if self.app.world().resource::<Terrain>().is_up_to_date() {
                settled + 1
            } else {
                0
            };
            if settled == 2 * SETTLING_FRAMES {
                return Ok(());
            }
        }
        Err("the terrain does not load".into())
    }

    fn capture(&mut self) -> Result<Picture> {
        let (sender, captured) = mpsc::channel();
        let send = move |captured: On<ScreenshotCaptured>| _ = sender.send(captured.image.clone());
        self.app.world_mut().spawn(Screenshot::image(self.target.clone())).observe(send);
        for _ in 0..MAX_FRAMES {
            self.update()?;
            if let Ok(image) = captured.try_recv() {
                return Ok(Picture(image));
            }
        }
        Err("no picture comes".into())
    }
}

impl Picture {
    pub(crate) fn saved(self, folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name).with_extension("png");
        self.0.clone().try_into_dynamic()?.to_rgb8().save(&path)?;
        println!("wrote {}", path.display());
        Ok(self)
    }

    /// The share of its pixels that are of a strong colour, with a hue in this range.
    pub(crate) fn share(&self, [low, high]: [f32; 2]) -> f32 {
        let pixels = self.0.data.as_deref().unwrap_or_default().as_chunks::<4>().0;
        let colours = pixels.iter().map(|pixel| Hsva::from(Srgba::from_u8_array(*pixel)));
        let found =
            colours.filter(|it| it.saturation >= MIN_SATURATION && (low..high).contains(&it.hue));
        found.count() as f32 / pixels.len() as f32
    }

    /// The pixels of its left and its right half, to count.
    pub(crate) fn halves(&self) -> [Self; 2] {
        [0, 1].map(|side| {
            let half_rows = self.0.data.as_deref().unwrap_or_default().chunks(2 * SIZE.x as usize);
            let data = half_rows.skip(side).step_by(2).flatten().copied().collect();
            Self(Image { data: Some(data), ..self.0.clone() })
        })
    }
}
