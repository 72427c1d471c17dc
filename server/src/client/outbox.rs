//! What a client has yet to send, or to have answered.

use std::collections::{BTreeSet, VecDeque};

use farwater::Error;
use farwater::format::Value;
use farwater::sync::ChunkKey;

use crate::token_bucket::TokenBucket;
use crate::wire::{Command, Encoding, Request, TimedCommand, Update, Welcome};

/// The most chunk requests that are sent and not yet answered. As many commands can be, or a second's worth.
const WINDOW: usize = 32;
const MAX_QUEUED: usize = 4096;

/// A client's send queue. It numbers commands, keeps to the server's rate limit, and holds each request
/// until it is answered, so that a new connection can repeat it.
pub(super) struct Outbox {
    /// The commands that have not been acknowledged, each as its number and its message.
    commands: VecDeque<(u64, Vec<u8>)>,
    /// How many of them have gone out on this connection.
    sent: usize,
    done: u64,
    /// The latest number that has been given out.
    numbered: u64,
    /// The caller has been told what came of the commands up to this number.
    reported: u64,
    /// Commands that will not be sent again, each with the cause, until the caller is told.
    given_up: Vec<(u64, String)>,
    is_watching: bool,
    wanted: BTreeSet<ChunkKey>,
    about_chunks: VecDeque<Request>,
    unanswered: BTreeSet<ChunkKey>,
    rate_limit: TokenBucket,
    command_window: usize,
    message_bytes: usize,
    /// Whether a timing request is to go out, after all else that can.
    pub(super) wants_timing: bool,
}

/// A limit below the server's, as the server also counts pongs and sees messages bunch up on the way.
fn rate_limit(welcome: &Welcome) -> TokenBucket {
    let rate = f64::from(welcome.messages_per_s);
    TokenBucket::new(0.8 * rate, rate.max(1.0))
}

impl Outbox {
    pub(super) fn new(welcome: &Welcome, is_watching: bool) -> Self {
        Self {
            commands: VecDeque::new(),
            sent: 0,
            done: welcome.done,
            numbered: welcome.done,
            reported: 0,
            given_up: Vec::new(),
            is_watching,
            wanted: BTreeSet::new(),
            about_chunks: is_watching.then_some(Request::Watch {}).into_iter().collect(),
            unanswered: BTreeSet::new(),
            rate_limit: rate_limit(welcome),
            command_window: WINDOW.max(welcome.messages_per_s as usize),
            message_bytes: welcome.message_bytes as usize,
            wants_timing: false,
        }
    }

    /// Prepares to send on a new connection all that has no answer.
    pub(super) fn start_over(&mut self, welcome: &Welcome) {
        self.sent = 0;
        self.numbered = self.numbered.max(welcome.done);
        self.about_chunks = self.wanted.iter().copied().map(Request::Chunk).collect();
        if self.is_watching {
            self.about_chunks.push_front(Request::Watch {});
        }
        self.unanswered.clear();
        self.rate_limit = rate_limit(welcome);
        self.command_window = WINDOW.max(welcome.messages_per_s as usize);
        self.wants_timing = false;
        self.message_bytes = welcome.message_bytes as usize;
        // `done` waits for the first update, which also says which of these were refused.
        self.drop_commands_up_to(welcome.done);
    }

    /// Makes every command one for the next tick, for a server that has restarted on an earlier one.
    pub(super) fn drop_ticks(&mut self) {
        for (_, message) in &mut self.commands {
            if let Ok(Request::TimedCommand(timed)) = Encoding::Binary.read(message)
                && let Ok(plain) = Encoding::Binary.write(&Request::Command(timed.command))
            {
                *message = plain;
            }
        }
    }

    pub(super) fn give_up_commands(&mut self, cause: &str) {
        self.given_up.extend(self.commands.drain(..).map(|(number, _)| (number, cause.to_owned())));
        self.sent = 0;
    }

    /// Takes out the refusals that the server has repeated, and puts in the commands that were given up.
    pub(super) fn complete_refusals(&mut self, update: &mut Update) {
        update.refused.retain(|(number, _)| *number > self.reported);
        // A command that is acknowledged ran before it was given up, so it is not refused.
        update.refused.extend(self.given_up.drain(..).filter(|(number, _)| *number > update.done));
        self.reported = update.done;
    }

    /// With `ticks`, the command is for the first, from a client that was showing the second.
    pub(super) fn command(
        &mut self,
        name: &str,
        value: Value,
        ticks: Option<(u64, u64)>,
    ) -> Result<u64, Error> {
        let number =
            self.numbered.checked_add(1).ok_or_else(|| Error::input("the numbers have run out"))?;
        let command = Command { number, name: name.to_owned(), value };
        let request = match ticks {
            Some((tick, seen)) => {
                Request::TimedCommand(TimedCommand { command, tick, seen: Some(seen) })
            }
            None => Request::Command(command),
        };
        let message = Encoding::Binary.write(&request).map_err(Error::input)?;
        if message.len() > self.message_bytes {
            return Err(Error::input(format_args!(
                "a message has at most {} bytes",
                self.message_bytes
            )));
        } else if self.commands.len() == MAX_QUEUED {
            return Err(Error::input(format_args!(
                "at most {MAX_QUEUED} commands wait to be acknowledged"
            )));
        }
        self.commands.push_back((number, message));
        self.numbered = number;
        Ok(number)
    }

    pub(super) fn acknowledge(&mut self, done: u64) {
        self.done = done;
        self.drop_commands_up_to(done);
    }

    fn drop_commands_up_to(&mut self, done: u64) {
        while self.commands.pop_front_if(|(number, _)| *number <= done).is_some() {
            self.sent = self.sent.saturating_sub(1);
        }
    }

    pub(super) fn done(&self) -> u64 {
        self.done
    }

    /// How many commands have not been acknowledged.
    pub(super) fn backlog(&self) -> usize {
        self.commands.len()
    }

    pub(super) fn is_watching(&self) -> bool {
        self.is_watching
    }

    pub(super) fn ask_for(&mut self, key: ChunkKey) {
        if self.wanted.insert(key) {
            self.about_chunks.push_back(Request::Chunk(key));
        }
    }

    pub(super) fn list_chunks(&mut self) {
        if !self.about_chunks.iter().any(|request| matches!(request, Request::ListChunks {})) {
            self.about_chunks.push_back(Request::ListChunks {});
        }
    }

    /// Says whether the chunk had been asked for.
    pub(super) fn forget(&mut self, key: ChunkKey) -> bool {
        let was_wanted = self.wanted.remove(&key);
        if was_wanted {
            self.about_chunks.push_back(Request::Forget(key));
        }
        was_wanted
    }

    /// Notes an answer, and says whether that chunk was still wanted.
    pub(super) fn settle(&mut self, key: ChunkKey, is_given: bool) -> bool {
        self.unanswered.remove(&key);
        if is_given { self.wanted.contains(&key) } else { self.wanted.remove(&key) }
    }

    /// The next message that may go out now.
    pub(super) fn next(&mut self) -> Option<Vec<u8>> {
        let has_command = self.sent < self.commands.len().min(self.command_window);
        let has_other = !self.about_chunks.is_empty() && self.unanswered.len() < WINDOW;
        if !(self.wants_timing || has_command || has_other) || !self.rate_limit.take(1) {
            return None;
        } else if has_command {
            self.sent += 1;
            return Some(self.commands[self.sent - 1].1.clone());
        } else if !has_other {
            self.wants_timing = false;
            return Encoding::Binary.write(&Request::Timing {}).ok();
        }
        let request = self.about_chunks.pop_front()?;
        if let Request::Chunk(key) = request {
            self.unanswered.insert(key);
        }
        Encoding::Binary.write(&request).ok()
    }
}
