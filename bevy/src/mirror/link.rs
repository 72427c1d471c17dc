//! Keeping an engine [`View`] for each [`Viewpoint`].

use bevy_ecs::prelude::*;
use farwater::sim::Id;
use farwater::space::{View, ViewComponents};

use crate::{Answer, Session, Viewpoint};

/// The components that every view copies.
#[derive(Resource, Default)]
pub(super) struct IncludedComponents(pub(super) ViewComponents);

/// A viewpoint's view, which only the simulation's thread can make.
#[derive(Component, Default)]
pub(crate) struct ViewLink {
    pub(super) view: Option<View>,
    /// The entity that the view follows.
    pub(super) followed: Option<Id>,
    /// Whether the view has something new in this frame.
    pub(super) has_advanced: bool,
    /// The viewpoint and the simulation that the latest view has been asked for.
    asked: Option<(Viewpoint, [u64; 2])>,
    answer: Answer<Option<(View, Option<Id>)>>,
    /// The tick on which that was.
    asked_on: u64,
    /// Whether the latest answer had a view. If not, the one before it stays.
    was_found: bool,
}

pub(super) fn keep_views(
    mut viewpoints: Query<(&Viewpoint, &mut ViewLink)>,
    session: Res<Session>,
    included: Res<IncludedComponents>,
) {
    for (viewpoint, mut link) in &mut viewpoints {
        link.take_answer();
        if let Some(simulation) = session.simulation_number()
            && !link.answer.is_pending()
            && !link.still_serves(viewpoint, simulation, session.tick())
        {
            if link.asked.as_ref().is_some_and(|(_, [source, _])| *source != simulation[0]) {
                link.view = None;
            }
            link.asked = Some((viewpoint.clone(), simulation));
            link.asked_on = session.tick();
            let viewpoint = viewpoint.clone();
            let included = included.0.clone();
            link.answer = session.ask(move |runner| {
                let player = runner.player();
                let (camera, followed) = viewpoint.camera(runner.simulation(), player)?;
                Some((View::including(runner.simulation(), camera, included), followed))
            });
        }
        link.has_advanced = link.view.as_mut().is_some_and(View::advance);
    }
}

impl ViewLink {
    fn take_answer(&mut self) {
        let Some(found) = self.answer.take() else { return };
        self.was_found = found.is_some();
        if let Some((view, followed)) = found {
            self.view = Some(view);
            self.followed = followed;
        }
    }

    /// Whether the view that was asked for last is still the one for `viewpoint`. It moves the view if that will do.
    fn still_serves(&mut self, viewpoint: &Viewpoint, simulation: [u64; 2], tick: u64) -> bool {
        let Some((asked, _)) = self.asked.as_mut().filter(|(_, old)| *old == simulation) else {
            return false;
        };
        if let Some((position, view)) = viewpoint.moved_from(asked).zip(self.view.as_mut()) {
            view.move_to(position);
            asked.clone_from(viewpoint);
        }
        // A name may come to stand for another entity, as when a player joins again.
        let seen =
            self.view.as_ref().zip(self.followed).and_then(|(view, id)| view.transform(id, 1.0));
        let lacks_target = seen.is_none() || !self.was_found;
        let may_find_one = viewpoint.is_by_name() && lacks_target && tick != self.asked_on;
        asked == viewpoint && !may_find_one
    }
}
