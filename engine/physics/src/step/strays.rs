//! A body that an impact has turned aside may meet what its island did not include.

use farwater_core::Error;
use farwater_core::glam::DVec3;
use farwater_core::math::Velocity;
use parry3d::math::Pose;

use super::groups::Group;
use super::trail::Trail;
use crate::convert::{exact, offset};
use crate::island::{Pair, Solved, first_hit, pair};
use crate::scene::{Path, Scene, Solid};
use crate::terrain::Terrain;

/// Stops a member where its core meets a solid that is not in its group. It keeps the velocity that it had there, so
/// the next tick groups the two and finds the impact. The sensors near its trail are added to `near_sensors`.
pub(super) fn stop(
    solved: &mut Solved,
    group: &Group,
    scene: &Scene,
    terrain: Terrain,
    near_sensors: &mut Vec<Pair>,
) -> Result<(), Error> {
    let solid = &scene[group.members[solved.member]];
    let geometry = solid.geometry();
    let is_on_course = solved.step.distance(solid.step) <= f64::from(geometry.thickness) / 2.0;
    if is_on_course && solved.waypoints.is_empty() {
        return Ok(());
    }
    let is_in_group = |other: &Solid| {
        group.members.binary_search_by_key(&other.id, |slot| scene[*slot].id).is_ok()
            || group.obstacles.binary_search_by_key(&other.id, |link| scene.solid(link).id).is_ok()
    };
    let detours = solved.waypoints.iter().map(|it| (it.offset - solved.step * it.time).abs());
    let half = (solid.half + solid.centre.abs()).as_dvec3() + detours.fold(DVec3::ZERO, DVec3::max);
    let path = Path { frame: solid.frame, start: solid.position, travel: solved.step, half };
    let links = scene.along(&path, true, terrain)?;
    let sensors =
        links.iter().filter_map(|link| link.slot()).filter(|slot| scene.sensors.contains(*slot));
    near_sensors.extend(sensors.map(|slot| pair(solid.id, scene[slot].id)).filter(|[a, b]| a != b));

    let others = links.iter().map(|link| scene.solid(link));
    let others = Vec::from_iter(
        others.filter(|it| solid.properties.collides(&it.properties) && !is_in_group(it)),
    );
    let trail = Trail::solved(solved);
    for &[from, to] in trail.waypoints().array_windows() {
        let duration = to.time - from.time;
        let hits = others.iter().filter_map(|other| {
            let apart =
                offset(solid.position, other.position) + other.step * from.time - from.offset;
            let target = Pose::from_parts(apart.as_vec3(), other.rotation);
            let travel = (to.offset - from.offset - other.step * duration).as_vec3();
            let pose = Pose::from_rotation(solid.rotation);
            let hit =
                first_hit(&geometry.core, &pose, travel, &other.geometry().query_shape, &target)?;
            Some((from.time + duration * f64::from(hit.time_of_impact), other))
        });
        let Some((time, other)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else { continue };
        if to.time < 1.0 {
            let velocity = (to.offset - from.offset) / (duration * scene.seconds());
            solved.velocity = Velocity::from_vector(exact(velocity)).unwrap_or(solved.velocity);
        }
        solved.waypoints.retain(|waypoint| waypoint.time < time);
        solved.step = trail.at(time) + other.step * (1.0 - time);
        solved.position = solid.position.saturating_add(exact(solved.step));
        break;
    }
    Ok(())
}
