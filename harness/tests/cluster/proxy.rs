//! Stands between nodes and a database, and cuts a connection at a tick's commit.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU16};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    /// The database never gets the commit.
    Before,
    /// It commits, and its answer is lost.
    After,
}

pub(crate) struct Proxy {
    pub(crate) port: u16,
    pub(crate) target: AtomicU16,
    /// It is taken when it is made.
    pub(crate) cut: Mutex<Option<Cut>>,
}

fn pump(mut from: &TcpStream, mut to: &TcpStream, mut passes: impl FnMut(&[u8]) -> bool) {
    let mut bytes = vec![0; 1 << 16];
    while let Ok(count @ 1..) = from.read(&mut bytes)
        && passes(&bytes[..count])
        && to.write_all(&bytes[..count]).is_ok()
    {}
    _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}

impl Proxy {
    pub(crate) fn to(target: u16) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Arc::new(Self {
            port: listener.local_addr().unwrap().port(),
            target: target.into(),
            cut: Mutex::default(),
        });
        let shared = proxy.clone();
        std::thread::spawn(move || {
            for (node, proxy) in listener.incoming().flatten().map(|node| (node, shared.clone())) {
                std::thread::spawn(move || proxy.relay(&node));
            }
        });
        proxy
    }

    fn relay(&self, node: &TcpStream) {
        let Ok(database) = TcpStream::connect(("127.0.0.1", self.target.load(SeqCst))) else {
            return;
        };
        _ = (node.set_nodelay(true), database.set_nodelay(true));
        let is_deaf = AtomicBool::new(false);
        let mut commit = None;
        std::thread::scope(|scope| {
            scope.spawn(|| pump(&database, node, |_| !is_deaf.load(SeqCst)));
            // After a tag and a length, Parse has a statement's name and text, and Bind a portal's name and that.
            pump(node, &database, |bytes| {
                let mut texts = bytes.get(5..).unwrap_or_default().split(|byte| *byte == 0);
                let first = texts.next();
                let second = texts.next().unwrap_or_default();
                if bytes[0] == b'P'
                    && String::from_utf8_lossy(second).contains("INSERT INTO farwater.log")
                {
                    commit = first.map(<[u8]>::to_vec);
                }
                let cut = self
                    .cut
                    .lock()
                    .unwrap()
                    .take_if(|_| bytes[0] == b'B' && commit.as_deref() == Some(second));
                is_deaf.fetch_or(cut == Some(Cut::After), SeqCst);
                cut != Some(Cut::Before)
            });
        });
    }
}
