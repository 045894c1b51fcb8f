//! States that differ only in which member of a family is which, made into one.
//!
//! The members are sorted by a hash of all that the state says of each, and renamed in that order. Any
//! renaming of a symmetric family is sound, so a poor hash can only cost states.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};

use defeater_capture::{AgentId, Members};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::snapshot::Letter;
use super::tables::{Post, Purpose};
use super::{Snapshot, Space};

/// For each agent, the one that it becomes.
pub type Renaming = Vec<AgentId>;
type Rename<'a> = &'a dyn Fn(AgentId) -> AgentId;

/// The members that an agent's state or a message mentions, each with a hash of the part that it plays there.
type Mentions = SmallVec<[(AgentId, u64); 1]>;

#[derive(Default)]
pub struct Symmetry {
    pub families: Vec<Members>,
    /// Are applied first, to make a run's own states look like those that the search went through.
    pub aliases: Option<Renaming>,
    locals: Renamed,
    posts: Renamed,
    hashes: Vec<u64>,
    order: Vec<AgentId>,
    renaming: Renaming,
    pub bytes: usize,
}

/// What is known of the things in one table.
#[derive(Default)]
struct Renamed {
    mentions: Vec<Mentions>,
    /// By a thing, and what its mentions become.
    known: FxHashMap<(u32, SmallVec<[u16; 12]>), u32>,
}

/// Spreads a hash, so that sums of them seldom agree by chance.
#[inline]
fn mix(hash: u64, more: u64) -> u64 {
    let product = u128::from(hash ^ 0x2545_f491_4f6c_dd1d)
        * u128::from(more.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1);
    product as u64 ^ (product >> 64) as u64
}

fn mentions<T: Hash>(families: &[Members], renamed: impl Fn(Rename) -> T) -> Mentions {
    let (met, family_of) = (RefCell::new(Vec::new()), |agent| families.iter().find(|it| it.position(agent).is_some()));
    renamed(&|agent| {
        met.borrow_mut().extend(family_of(agent).map(|_| agent));
        agent
    });
    let mut met = met.into_inner();
    met.sort_unstable();
    met.dedup();
    let part_of = |member: AgentId| {
        let blurred =
            |agent| family_of(agent).map_or(agent, |family| AgentId(family.first + u32::from(agent != member)));
        (member, FxBuildHasher.hash_one(renamed(&blurred)))
    };
    met.into_iter().map(part_of).collect()
}

impl Space<'_> {
    /// Makes `snapshot` the one that stands for all that differ from it only in names. Gives the renaming, if any, after the aliases.
    #[inline]
    pub(super) fn normalise(&mut self, snapshot: &mut Snapshot) -> Option<&Renaming> {
        if self.symmetry.families.is_empty() {
            return None;
        }
        if let Some(aliases) = self.symmetry.aliases.take() {
            self.rename(snapshot, &aliases);
            self.symmetry.aliases = Some(aliases);
        }
        self.hash_members(snapshot);
        let Symmetry { families, hashes, order, renaming, .. } = &mut self.symmetry;
        if families.iter().all(|family| hashes[family.first as usize..][..family.count as usize].is_sorted()) {
            return None;
        }
        let mut renaming = std::mem::take(renaming);
        renaming.clear();
        renaming.extend((0..hashes.len() as u32).map(AgentId));
        for family in families {
            order.clear();
            order.extend(family.iter());
            order.sort_by_key(|member| hashes[member.index()]);
            order.iter().zip(family.iter()).for_each(|(old, new)| renaming[old.index()] = new);
        }
        self.rename(snapshot, &renaming);
        self.symmetry.renaming = renaming;
        Some(&self.symmetry.renaming)
    }

    fn learn_mentions(&mut self) {
        let Symmetry { families, locals, posts, bytes, .. } = &mut self.symmetry;
        for (agent, state) in self.tables.locals.keys().skip(locals.mentions.len()) {
            let found = mentions(families, |rename| (rename(*agent), state.renamed(rename)));
            *bytes += 32 + 16 * found.len();
            locals.mentions.push(found);
        }
        for Post { message, blanks } in self.tables.posts.keys().skip(posts.mentions.len()) {
            posts.mentions.push(mentions(families, |rename| (message.renamed(rename), blanks)));
        }
    }

    fn hash_members(&mut self, at: &Snapshot) {
        self.learn_mentions();
        let Symmetry { locals, posts, hashes, .. } = &mut self.symmetry;
        hashes.clear();
        hashes.resize(at.locals.len(), 0);
        let mut add = |mentions: &[(AgentId, u64)], setting: u64| {
            mentions.iter().for_each(|&(member, part)| {
                hashes[member.index()] = hashes[member.index()].wrapping_add(mix(part, setting))
            });
        };
        at.locals.iter().for_each(|&local| add(&locals.mentions[local as usize], 0));
        for link in at.letters.chunk_by(|one, next| (one.holder, one.from) == (next.holder, next.from)) {
            (1..)
                .zip(link)
                .for_each(|(place, letter)| add(&posts.mentions[letter.post as usize], place ^ letter.life_ns << 16));
        }
        at.underway
            .iter()
            .for_each(|(left_ns, letter)| add(&posts.mentions[letter.post as usize], mix(*left_ns, letter.life_ns)));
        at.held.iter().for_each(|letter| add(&posts.mentions[letter.post as usize], !letter.life_ns));
        at.recorded.iter().for_each(|&post| add(&posts.mentions[post as usize], 1 << 63));
        for timer in &at.timers {
            if let Purpose::Decision(agent, offer) = self.tables.purposes[timer.purpose as usize] {
                add(&[(agent, FxBuildHasher.hash_one(offer))], timer.left_ns);
            }
        }
    }

    fn rename(&mut self, at: &mut Snapshot, renaming: &[AgentId]) {
        self.learn_mentions();
        let rename = |agent: AgentId| renaming.get(agent.index()).copied().unwrap_or(agent);
        let before = SmallVec::<[u32; 32]>::from_slice(&at.locals);
        for (&local, &agent) in before.iter().zip(renaming) {
            at.locals[agent.index()] = self.recall(
                |it| &mut it.locals,
                local,
                &rename,
                |space| space.intern_local(agent, space.tables.state(local).renamed(&rename)),
            );
        }
        let mut post = |post: u32| {
            self.recall(
                |it| &mut it.posts,
                post,
                &rename,
                |space| {
                    let Post { message, blanks } = space.tables.post(post);
                    space.intern_post(Post { message: message.renamed(&rename), blanks: blanks.clone() })
                },
            )
        };
        for letter in at.all_letters_mut() {
            *letter =
                Letter { holder: rename(letter.holder), from: rename(letter.from), post: post(letter.post), ..*letter };
        }
        at.recorded.iter_mut().for_each(|recorded| *recorded = post(*recorded));
        for timer in &mut at.timers {
            if let Purpose::Decision(agent, offer) = self.tables.purposes[timer.purpose as usize]
                && rename(agent) != agent
            {
                timer.purpose = self.tables.intern_purpose(Purpose::Decision(rename(agent), offer));
            }
        }
        at.letters.sort_by_key(|letter| (letter.holder, letter.from));
        at.underway.sort_by_key(|(_, letter)| (letter.holder, letter.from));
        at.held.sort_by_key(|letter| (letter.post, letter.life_ns));
        at.recorded.sort_unstable();
        at.timers.sort_unstable_by_key(|timer| timer.purpose);
    }

    /// The number of a thing once it is renamed. That is worked out once for each way of renaming what it mentions.
    #[inline]
    fn recall(
        &mut self,
        table: impl Fn(&mut Symmetry) -> &mut Renamed,
        thing: u32,
        rename: &impl Fn(AgentId) -> AgentId,
        work_out: impl FnOnce(&mut Self) -> u32,
    ) -> u32 {
        let Renamed { mentions, known } = table(&mut self.symmetry);
        let members = || mentions[thing as usize].iter().map(|(member, _)| *member);
        if members().all(|member| rename(member) == member) {
            return thing;
        }
        let key = (thing, members().map(|member| rename(member).0 as u16).collect());
        if let Some(&renamed) = known.get(&key) {
            return renamed;
        }
        let renamed = work_out(self);
        self.symmetry.bytes += 96 + 2 * key.1.len();
        table(&mut self.symmetry).known.insert(key, renamed);
        renamed
    }
}
