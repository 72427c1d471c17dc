//! Dead reckoning: where an entity will be if nothing acts on it, to the bit.
//!
//! A server and its clients advance the same [`Trajectory`]. The server then compares it with the world, and sends
//! the [`Correction`] if there is one. So the client's copy is exact, however well the rules here foresee the game.
//! All arithmetic wraps, which makes every difference reversible.

mod correction;
mod motion;

pub(crate) use self::correction::Correction;
pub(crate) use self::motion::{ComponentSource, Motion, MotionQuery};
use self::motion::{Mark, Rules};
use super::frames::turning::turned;
use crate::math::{Angle, Period, Rotation, Velocity};

/// The bits of a position, a velocity or a difference of either.
pub(crate) type Triple = [i128; 3];

#[inline]
pub(crate) fn sum(a: Triple, b: Triple) -> Triple {
    std::array::from_fn(|axis| a[axis].wrapping_add(b[axis]))
}

#[inline]
pub(crate) fn difference(a: Triple, b: Triple) -> Triple {
    std::array::from_fn(|axis| a[axis].wrapping_sub(b[axis]))
}

fn to_velocity(bits: Triple) -> Velocity {
    Velocity::from_bits_unchecked(bits.map(|axis| axis.max(-i128::MAX)))
}

impl Motion {
    /// This motion one tick later, if nothing acts on its entity.
    pub(crate) fn advanced(&self, tick_length: Period) -> Self {
        let mut trajectory = Trajectory::default();
        trajectory.follow(self, false, tick_length);
        trajectory.advance(tick_length);
        trajectory.motion
    }
}

/// A [`Motion`], with what each tick adds to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trajectory {
    motion: Motion,
    /// What each tick adds to the velocity. It lets a steady thrust go without messages.
    acceleration: Triple,
    /// What each tick adds to the position, to the angle of the spin, and to the rotation.
    step: Triple,
    spin_step: Angle,
    turn: Option<Rotation>,
}

impl Trajectory {
    pub(crate) fn motion(&self) -> &Motion {
        &self.motion
    }

    #[inline]
    pub(crate) fn is_accelerating(&self) -> bool {
        self.acceleration != [0; 3]
    }

    /// Goes on by one tick.
    #[inline]
    pub(crate) fn advance(&mut self, tick_length: Period) {
        if self.is_accelerating() {
            self.motion.velocity = sum(self.motion.velocity, self.acceleration);
            self.update_step(tick_length);
        }
        self.motion.position = sum(self.motion.position, self.step);
        self.motion.spin_angle += self.spin_step;
        if let Some(turn) = self.turn {
            self.motion.rotation = turned(self.motion.rotation, turn, self.motion.spin().as_ref());
        }
    }

    /// Takes on the `actual` motion, and returns what a copy needs to do the same. With `is_steady`, a change of
    /// velocity is expected to repeat on each tick.
    #[inline]
    pub(crate) fn follow(
        &mut self,
        actual: &Motion,
        is_steady: bool,
        tick_length: Period,
    ) -> Option<Correction> {
        if self.motion == *actual {
            return None;
        }
        let mut correction = Correction {
            rules: (self.motion.rules != actual.rules).then(|| actual.rules.clone()),
            velocity: difference(actual.velocity, self.motion.velocity),
            is_steady,
            ..Correction::default()
        };
        self.steer(&correction, tick_length);
        let [to, from] = [actual.rotation, self.motion.rotation].map(Rotation::to_bits);
        correction.rotation = std::array::from_fn(|part| to[part].wrapping_sub(from[part]));
        correction.position = difference(actual.position, self.motion.position);
        correction.spin_angle = actual.spin_angle - self.motion.spin_angle;
        self.motion.clone_from(actual);
        Some(correction)
    }

    /// What takes the default trajectory to this one.
    pub(crate) fn whole(&self, tick_length: Period) -> Correction {
        let correction = Self::default().follow(&self.motion, false, tick_length);
        Correction { acceleration: self.acceleration, ..correction.unwrap_or_default() }
    }

    /// Applies what [`follow`](Self::follow) has returned. `None` if the result has no rotation.
    pub(crate) fn correct(&mut self, correction: &Correction, tick_length: Period) -> Option<()> {
        self.steer(correction, tick_length);
        self.acceleration = sum(self.acceleration, correction.acceleration);
        let motion = &mut self.motion;
        motion.position = sum(motion.position, correction.position);
        motion.spin_angle += correction.spin_angle;
        if correction.rotation != [0; 4] {
            let from = motion.rotation.to_bits();
            let to = std::array::from_fn(|part| from[part].wrapping_add(correction.rotation[part]));
            motion.rotation = Rotation::from_bits(to)?;
        }
        Some(())
    }

    /// Applies the rules and the velocity of `correction`. Games mostly steer before the motion of a tick, so the
    /// latest step is made again at the new velocity.
    fn steer(&mut self, correction: &Correction, tick_length: Period) {
        let old_step = self.step;
        if let Some(rules) = &correction.rules {
            self.set_rules(rules.clone(), tick_length);
        }
        if correction.velocity != [0; 3] {
            self.motion.velocity = sum(self.motion.velocity, correction.velocity);
            self.acceleration = if correction.is_steady {
                sum(self.acceleration, correction.velocity)
            } else {
                [0; 3]
            };
        } else if correction.rules.is_none() {
            return;
        }
        self.update_step(tick_length);
        self.motion.position = sum(self.motion.position, difference(self.step, old_step));
    }

    fn set_rules(&mut self, rules: Rules, tick_length: Period) {
        let turning = rules.rare.as_deref().filter(|_| !rules.has(Mark::Stationary));
        let spin = turning.and_then(|rare| rare.spin);
        self.spin_step =
            spin.map_or(Angle::ZERO, |spin| spin.advanced(tick_length).angle - spin.angle);
        let rate = turning.and_then(|rare| rare.angular_velocity);
        self.turn =
            rate.filter(|rate| *rate != Default::default()).map(|rate| rate.over(tick_length));
        self.motion.rules = rules;
    }

    fn update_step(&mut self, tick_length: Period) {
        let step = to_velocity(self.motion.velocity).over(tick_length);
        let step = step.filter(|_| !self.motion.rules.has(Mark::Stationary));
        self.step = step.unwrap_or_default().to_bits();
    }
}
