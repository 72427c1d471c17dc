//! Keeping an engine [`View`] for each [`Viewpoint`].

use bevy_ecs::prelude::*;
use farwater::sim::Id;
use farwater::space::{View, ViewComponents};

use crate::session::SimulationNumber;
use crate::viewpoint::REBASE_DISTANCE;
use crate::{Answer, Session, Viewpoint};

/// The components that every view copies.
#[derive(Resource, Default)]
pub(super) struct IncludedComponents(pub(super) ViewComponents);

/// What a view is made for.
#[derive(Clone, PartialEq)]
struct Request {
    viewpoint: Viewpoint,
    simulation: SimulationNumber,
}

/// A view, with the entity that it follows.
pub(super) struct Linked {
    pub(super) view: View,
    pub(super) followed: Option<Id>,
    request: Request,
}

/// A viewpoint's view, which only the simulation's thread can make.
#[derive(Component, Default)]
pub(crate) struct ViewLink {
    pub(super) linked: Option<Linked>,
    /// Whether the view has something new in this frame.
    pub(super) has_advanced: bool,
    /// The latest request, and the tick on which it was made.
    asked: Option<(Request, u64)>,
    /// It has no view if the target is not there, or is the entity that the view follows already.
    answer: Answer<(Request, Option<Linked>)>,
}

pub(super) fn keep_views(
    mut viewpoints: Query<(&Viewpoint, &mut ViewLink)>,
    session: Res<Session>,
    included: Res<IncludedComponents>,
) {
    for (viewpoint, mut link) in &mut viewpoints {
        if link
            .asked
            .as_ref()
            .is_some_and(|(asked, _)| asked.simulation.source != session.source_number())
        {
            *link = ViewLink::default();
        }
        if let Some((request, new)) = link.answer.take() {
            link.linked = new.or(link.linked.take().filter(|old| old.request == request));
        }
        if let Some(simulation) = session.simulation_number().filter(|_| !link.answer.is_pending())
        {
            let request = Request { viewpoint: viewpoint.clone(), simulation };
            if session.is_ticking() {
                link.move_view(&request);
            }
            if link.needs_view(&request, session.tick()) {
                link.ask(request, &session, included.0.clone());
            }
        }
        link.has_advanced = link.linked.as_mut().is_some_and(|linked| linked.view.advance());
    }
}

impl ViewLink {
    /// Keeps the view of a viewpoint that has only moved a little. The move counts from the next tick.
    fn move_view(&mut self, request: &Request) {
        if let Some(linked) =
            self.linked.as_mut().filter(|it| it.request.simulation == request.simulation)
            && let Some(position) = request.viewpoint.moved_from(&linked.request.viewpoint)
            && position.is_within(linked.view.frame().origin(), REBASE_DISTANCE + REBASE_DISTANCE)
        {
            linked.view.move_to(position);
            linked.request.clone_from(request);
        }
    }

    fn needs_view(&self, request: &Request, tick: u64) -> bool {
        let sees_target = |linked: &Linked| {
            linked.followed.is_none_or(|followed| linked.view.transform(followed, 1.0).is_some())
        };
        let is_served =
            self.linked.as_ref().is_some_and(|it| it.request == *request && sees_target(it));
        // A target that is missing is looked for once on each tick. A name may come to stand for another entity.
        let has_tried =
            self.asked.as_ref().is_some_and(|(asked, on)| asked == request && *on == tick);
        !is_served && !has_tried
    }

    fn ask(&mut self, request: Request, session: &Session, included: ViewComponents) {
        let known = self.linked.as_ref().filter(|it| it.request == request).map(|it| it.followed);
        self.asked = Some((request.clone(), session.tick()));
        self.answer = session.ask(move |runner| {
            let player = runner.player();
            let found = request.viewpoint.camera(runner.simulation(), player);
            let new =
                found.filter(|(_, followed)| Some(*followed) != known).map(|(camera, followed)| {
                    let view = View::including(runner.simulation(), camera, included);
                    Linked { view, followed, request: request.clone() }
                });
            (request, new)
        });
    }
}
