//! A node's end of the links that others make to it.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use defeater_capture::codec;

use crate::link::{End, Header, NODE_KEY, PROTOCOL, key_of, lock};
use crate::wire::Wire;
use crate::{Address, Link, Terms, Trouble};

/// More knocks than this are dropped while they wait. Whoever made them knocks again.
const MOST_KNOCKS: usize = 16;
const MOST_PATIENCE: Duration = Duration::from_secs(3600);

/// The header and the frame of a packet on no link; `None` to stop accepting.
type Knock = Option<(Vec<u8>, Vec<u8>)>;
type Ends = Mutex<HashMap<u64, Weak<End>>>;

/// Listens at one address.
pub struct Listener {
    address: Address,
    terms: Terms,
    wire: Arc<Wire>,
    ends: Arc<Ends>,
    door: (SyncSender<Knock>, Mutex<Receiver<Knock>>),
}

impl Listener {
    /// Begins to listen. With port 0, it picks one that is free.
    pub fn new(address: Address, terms: Terms) -> Result<Self, Trouble> {
        let (address, ends, (knock, knocks)) =
            (address.free()?, Arc::<Ends>::default(), mpsc::sync_channel(MOST_KNOCKS));
        let wire = Wire::listen(&address, terms.tls.as_ref()).map_err(|why| address.unusable(why))?;
        let (known, door) = (ends.clone(), (knock.clone(), Mutex::new(knocks)));
        let route = move |header: &[u8], frame| {
            let Some((_, link)) = codec::decode::<(u32, u64)>(header) else { return };
            let end = lock(&known).get(&link).and_then(Weak::upgrade);
            match end {
                Some(end) => end.hear(header, frame),
                None => _ = knock.try_send(Some((header.into(), frame))),
            }
        };
        wire.subscribe(NODE_KEY.into(), route).map_err(|why| address.unusable(why))?;
        Ok(Self { address, terms, wire: Arc::new(wire), ends, door })
    }

    /// Where it listens.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Waits for the next link that is [opened](Link::open), or until it is told to [stop](Self::stop).
    pub fn accept(&self) -> Option<Link> {
        let mut refused = None;
        loop {
            let (bytes, frame) = lock(&self.door.1).recv().ok()??;
            let (protocol, id) = codec::decode::<(u32, u64)>(&bytes).expect("it was routed by these");
            let known = lock(&self.ends).get(&id).and_then(Weak::upgrade);
            match (known, codec::decode::<Header>(&bytes)) {
                (Some(end), _) => end.hear(&bytes, frame),
                _ if protocol != PROTOCOL => {
                    if refused.replace(id) != Some(id) {
                        (self.terms.notice)(&format!(
                            "refused a peer that speaks protocol {protocol}; this node speaks {PROTOCOL}"
                        ));
                    }
                    self.wire
                        .outlet(key_of(id))
                        .iter()
                        .for_each(|outlet| outlet.put(codec::encode(&(PROTOCOL, id)), &[]));
                }
                (_, Some(header)) if header.opens => {
                    let link = self.expect(id, header.patience);
                    link.end().hear(&bytes, frame);
                    return Some(link);
                }
                _ => {}
            }
        }
    }

    /// Makes [`Listener::accept`] give `None`. The links that there are go on.
    pub fn stop(&self) {
        _ = self.door.0.send(None);
    }

    /// This end of the link that another node is about to [join](Link::join).
    pub fn expect(&self, id: u64, patience: Duration) -> Link {
        let wire = self.wire.clone();
        let link =
            Link::new(Header::new(id, patience.min(MOST_PATIENCE)), move |_| Ok((wire.outlet(key_of(id))?, wire)));
        let mut ends = lock(&self.ends);
        ends.retain(|_, end| end.strong_count() > 0);
        ends.insert(id, Arc::downgrade(link.end()));
        link
    }
}

#[cfg(all(test, feature = "zenoh"))]
mod tests {
    use defeater_runtime::Line;

    use super::*;
    use crate::FRAME_LIMIT;

    fn listening<T>(client: impl FnOnce(&Address, &Terms) -> T) -> T {
        let terms = Terms { tls: None, patience: Duration::from_secs(30), notice: Arc::new(|_| ()) };
        let listener = Listener::new(Address::new("127.0.0.1:0", None).unwrap(), terms.clone()).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while let Some(link) = listener.accept() {
                    std::iter::from_fn(|| link.wait().ok()).for_each(|frame| link.say(&frame.len()));
                }
            });
            let result = client(listener.address(), &terms);
            listener.stop();
            result
        })
    }

    #[test]
    fn a_peer_of_another_protocol_is_refused_by_name() {
        let refusal = listening(|address, terms| {
            Link::dial(Header { protocol: 99, opens: true, ..Header::new(7, terms.patience) }, address, terms).wait()
        });
        assert_eq!(refusal, Err("it speaks protocol 1, and this program protocol 99".into()));
    }

    #[test]
    fn a_frame_may_be_as_large_as_the_limit_and_no_larger() {
        let answers = listening(|address, terms| {
            let link = Link::open(address, terms);
            [FRAME_LIMIT, FRAME_LIMIT + 1].map(|size| {
                link.send(vec![1; size]);
                link.wait().map(|answer| codec::decode::<usize>(&answer))
            })
        });
        assert_eq!(
            answers,
            [Ok(Some(FRAME_LIMIT)), Err("a frame of 67108865 bytes is over the limit of 64 MiB".into())]
        );
    }
}
