//! Finding a recording's keyframes, and starting from one.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use super::Replay;
use super::blocks::{BlockHeader, BlockKind};
use super::frame::{Frame, Keyframe};
use crate::Error;
use crate::format::binary::Reader;
use crate::sim::{Builder, Save, Simulation, Versions, with_blobs};

impl<R: Read + Seek> Replay<R> {
    /// The ticks that have a keyframe, in order.
    pub fn keyframes(&mut self) -> Result<Vec<u64>, Error> {
        let heads = self.blocks.index()?.into_iter();
        Ok(heads.filter(|head| head.holds == BlockKind::Keyframe).map(|head| head.tick).collect())
    }

    /// The [save](Simulation::save) that was made on `tick`, if there is one.
    pub fn keyframe(&mut self, tick: u64) -> Result<Option<Vec<u8>>, Error> {
        let heads = self.heads_to_keyframe(tick)?;
        let Some((last, earlier)) = heads.split_last().filter(|(last, _)| last.tick == tick) else {
            return Ok(None);
        };
        let resume = self.blocks.next;
        let keyframe = self.whole_keyframe(*last, earlier);
        self.blocks.go_to(resume)?;
        Ok(Some(keyframe?.save))
    }

    /// A recording of version 1 does not list the versions of its game's types, so this reads them from its
    /// first keyframe. Without this call, each value is taken for the latest version that it can be read
    /// as.
    pub fn find_versions(&mut self) -> Result<(), Error> {
        if self.blocks.version > 1 {
            return Ok(());
        }
        let heads = self.blocks.index()?;
        let Some(head) = heads.into_iter().find(|head| head.holds == BlockKind::Keyframe) else {
            return Ok(());
        };
        let resume = self.blocks.next;
        // Damage is reported when the replay gets to it.
        if let Ok(keyframe) = self.whole_keyframe(head, &[])
            && let Ok(bytes) = Save::current(&keyframe.save)
            && let Ok(save) = Save::read(&bytes)
        {
            self.versions = Versions::of_save(&save);
        }
        self.blocks.go_to(resume)
    }

    /// In place of [`start`](Self::start): builds the world and loads the
    /// last keyframe at or before `tick`, if there is one. That state was made by the
    /// [`build`](Self::build) that recorded it.
    pub fn seek(&mut self, builder: Builder, tick: u64) -> Result<Simulation, Error> {
        self.find_versions()?;
        let heads = self.heads_to_keyframe(tick)?;
        let Some((last, earlier)) = heads.split_last() else {
            return self.start_unchecked(builder);
        };
        self.files.clear();
        for head in earlier.iter().filter(|head| head.holds == BlockKind::Asset) {
            self.assets.add(*head, || self.blocks.stored_at(*head))?;
        }
        for head in earlier.iter().filter(|head| head.holds == BlockKind::Files) {
            let content = self.content_at(*head)?;
            let mut reader = Reader::new(&content);
            while reader.remaining() > 0 {
                self.take_input(Frame::read(&mut reader)?)?;
            }
        }
        let keyframe = self.whole_keyframe(*last, earlier)?;
        self.go_on_from(last.tick, &keyframe.fingerprint)?;
        let mut simulation = self.build_world(builder, false)?;
        simulation.load(&keyframe.save).map_err(|error| {
            Error::input(format_args!("the keyframe of tick {} does not load: {error}", last.tick))
        })?;
        Ok(simulation)
    }

    /// The index up to the last keyframe at or before `tick`. It is empty if there is none.
    fn heads_to_keyframe(&mut self, tick: u64) -> Result<Vec<BlockHeader>, Error> {
        let mut heads = self.blocks.index()?;
        let last =
            heads.iter().rposition(|head| head.holds == BlockKind::Keyframe && head.tick <= tick);
        heads.truncate(last.map_or(0, |last| last + 1));
        Ok(heads)
    }

    /// A keyframe with the latest blob under each key in the blocks before it. The reader is left
    /// just after it.
    fn whole_keyframe(
        &mut self,
        head: BlockHeader,
        earlier: &[BlockHeader],
    ) -> Result<Keyframe, Error> {
        let mut blobs = BTreeMap::new();
        for head in earlier.iter().filter(|head| head.holds == BlockKind::Blobs) {
            for (key, bytes) in Save::blobs_in(&self.content_at(*head)?)? {
                blobs.insert(key.to_owned(), bytes.map(<[u8]>::to_vec));
            }
        }
        let mut keyframe = Keyframe::read(self.content_at(head)?, self.blocks.version)?;
        if !blobs.is_empty() {
            let blobs = blobs.iter().map(|(key, bytes)| (key.as_str(), bytes.as_deref()));
            keyframe.save = with_blobs(&keyframe.save, blobs)?;
        }
        Ok(keyframe)
    }

    fn content_at(&mut self, head: BlockHeader) -> Result<Vec<u8>, Error> {
        self.blocks.go_to(head.place)?;
        let head = self.blocks.head()?;
        let content = head.map(|head| self.blocks.content(head)).transpose()?;
        content.flatten().ok_or_else(|| Error::input("the file has shrunk"))
    }
}
