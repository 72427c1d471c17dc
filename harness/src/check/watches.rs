//! The checks that watch one run, and do not compare two.

use farwater::Error;

use super::kinds::Host;
use super::plan::Window;
use super::{Checker, Finding};
use crate::differences::MOST_LISTED;
use crate::interrupt::check_running;

impl Checker<'_> {
    pub(super) fn find_unregistered(&self, window: &Window) -> Result<Finding, Error> {
        let start = || self.start(Host::Here(1));
        let mut run = self.plain(&start, window)?;
        let mut suspect = None;
        for tick in window.ticks.clone() {
            check_running()?;
            if run.step_unhashed().is_err() || run.has_unregistered_state() {
                suspect = Some(tick);
                break;
            }
        }
        let Some(suspect) = suspect else { return Ok(Finding::Same) };
        run = self.plain(&start, window)?;
        for tick in window.ticks.clone() {
            check_running()?;
            let (unregistered, stepped) = if tick < suspect {
                (Vec::new(), run.step_unhashed())
            } else {
                run.step_for_unregistered()
            };
            if !unregistered.is_empty() {
                return Ok(Finding::Unregistered(tick, unregistered));
            } else if stepped.is_err() {
                break;
            }
        }
        Ok(Finding::Same)
    }

    /// Only the ticks on which something is refused are watched. A second run gets the values that differ.
    pub(super) fn find_unclean_refusal(&self, window: &Window) -> Result<Finding, Error> {
        let start = || self.start(Host::Here(1));
        let search = |known: Option<(u64, _)>| {
            let mut run = self.plain(&start, window)?;
            for tick in window.ticks.clone() {
                check_running()?;
                let stepped = if self.plan.refusal_ticks.contains(&tick) {
                    let known =
                        known.as_ref().filter(|(on, _)| *on == tick).map(|(_, refusal)| refusal);
                    run.step_for_refusals(known, MOST_LISTED + 1)
                } else {
                    run.step_unhashed().map(|()| None)
                };
                match stepped {
                    Ok(None) => {}
                    Ok(Some(refusal)) => return Ok(Some((tick, refusal))),
                    // A failed tick is for `run` to report.
                    Err(_) => break,
                }
            }
            Ok::<_, Error>(None)
        };
        let Some(found) = search(None)? else { return Ok(Finding::Same) };
        let (tick, refusal) = search(Some(found.clone()))?.unwrap_or(found);
        Ok(Finding::UncleanRefusal(tick, refusal))
    }
}
