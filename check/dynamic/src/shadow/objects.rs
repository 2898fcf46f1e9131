//! The objects of one launch, with their bounds and their shadow memory.

use std::collections::BTreeMap;
use std::ptr::null_mut;

use heddle_ir::{EntityRef, Space};
use rustc_hash::FxHashMap;

use super::Definedness;
use super::allocate::Advise;
use super::footprints::Marks;
use super::history::History;
use crate::instrument::{Backing, Object, TAG_SHIFT};
use crate::layout::Window;
use crate::{Checked, Pointee};

/// Past this many, pointers in memory lose their tags.
const MAX_STORED_POINTERS: usize = 1 << 16;

/// The number of an object, and its address.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Tag(pub u64);

impl Tag {
    fn new(object: usize, base: u64) -> Self {
        Self((object as u64) << TAG_SHIFT | base)
    }

    pub fn object(self) -> usize {
        (self.0 >> TAG_SHIFT) as usize
    }

    pub fn base(self) -> u64 {
        self.0 % (1 << TAG_SHIFT)
    }
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub space: Space,
    /// Zero if its bounds are unknown.
    pub size: u64,
    pub bounded: bool,
    pub readable: bool,
    pub writable: bool,
    /// Null if it is all defined, or private.
    definedness: *mut u8,
    /// An index into [`Objects::histories`], which is too large if it can have no race.
    pub history: usize,
    /// Where it starts in the memory of that history.
    pub history_offset: usize,
    /// Zero unless the launch knows it.
    pub address: u64,
    /// How far into it the kernel's argument, and so its tag, points.
    pub lead: u64,
}

impl Memory {
    /// How far into it an address lies.
    #[inline(always)]
    pub fn offset(&self, tag: Tag, address: u64) -> u64 {
        address.wrapping_sub(tag.base()).wrapping_add(self.lead)
    }

    /// The shadow of a byte, or null.
    #[inline(always)]
    pub fn definedness(&self, tag: Tag, offset: u64) -> *mut u8 {
        match self.space {
            Space::Private => (tag.base() + self.size + offset) as *mut u8,
            _ if self.definedness.is_null() => null_mut(),
            _ => self.definedness.wrapping_add(offset as usize),
        }
    }
}

#[derive(Default)]
pub struct Objects {
    pub memories: Vec<Memory>,
    pub histories: Vec<History>,
    /// By object, for its reads and its writes. Empty unless the launch keeps footprints.
    pub marks: Vec<Option<[Marks; 2]>>,
    locals: Vec<Definedness>,
    /// All ones: the definedness that windows give to memory without any.
    defined: Box<u64>,
    /// By address, the objects that generated code has placed.
    declared: BTreeMap<u64, usize>,
    /// By the address that it was stored at, a pointer and its tag.
    stored_pointers: FxHashMap<u64, (u64, Tag)>,
}

impl Objects {
    /// `addresses` are those of the module's variables. `None` if memory runs out.
    pub fn new(
        checked: &Checked,
        pointees: &[Pointee],
        addresses: &[u64],
        advise: Advise,
    ) -> Option<Self> {
        let mut objects = Self { defined: Box::new(u64::MAX), ..Self::default() };
        for object in &checked.objects {
            let mut memory = Memory {
                space: object.space,
                size: object.size,
                bounded: object.backing != Backing::Unknown,
                readable: true,
                writable: object.space != Space::Constant,
                definedness: null_mut(),
                history: usize::MAX,
                history_offset: 0,
                address: 0,
                lead: 0,
            };
            match object.backing {
                Backing::Argument(index) => memory.bind(&pointees[index]),
                Backing::Variable(id) => {
                    memory.address = addresses[id.index()];
                }
                Backing::Unknown | Backing::Private => {}
            }
            if object.space == Space::Local {
                let size = memory.size as usize;
                let definedness = Definedness::new(0, size, advise)?;
                memory.definedness = definedness.at(0, size);
                objects.locals.push(definedness);
                if object.written {
                    memory.history = objects.histories.len();
                    objects.histories.push(History::new(
                        size,
                        object.granule,
                        false,
                        object.scoped,
                        advise,
                    )?);
                }
            }
            objects.memories.push(memory);
        }
        objects.add_global_histories(checked, advise)?;
        Some(objects)
    }

    /// Buffers that overlap share one.
    fn add_global_histories(&mut self, checked: &Checked, advise: Advise) -> Option<()> {
        let memories = &mut self.memories;
        let mut placed: Vec<usize> =
            (0..memories.len()).filter(|&it| memories[it].address != 0).collect();
        placed.sort_unstable_by_key(|&it| memories[it].address);
        let mut rest = &placed[..];
        while let Some(&first) = rest.first() {
            let start = memories[first].address;
            let mut end = start + 1;
            let overlaps = |&&it: &&usize| {
                let Memory { address, size, .. } = memories[it];
                let inside = address < end;
                end = if inside { end.max(address + size) } else { end };
                inside
            };
            let members;
            (members, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
            if !members.iter().any(|&it| checked.objects[it].written && memories[it].writable) {
                continue;
            }
            let mut steps = 0;
            for &it in members {
                let offset = (memories[it].address - start) as usize;
                (memories[it].history, memories[it].history_offset) =
                    (self.histories.len(), offset);
                steps |= offset | usize::from(checked.objects[it].granule);
            }
            let granule = 1 << steps.trailing_zeros();
            let scoped = members.iter().any(|&it| checked.objects[it].scoped);
            self.histories.push(History::new(
                (end - start) as usize,
                granule,
                true,
                scoped,
                advise,
            )?);
        }
        Some(())
    }

    /// For each buffer. `None` if memory runs out.
    pub fn add_marks(&mut self, checked: &Checked, advise: Advise) -> Option<()> {
        for (object, memory) in checked.objects.iter().zip(&self.memories) {
            let new = || Marks::new(memory.size, advise);
            let is_buffer = matches!(object.backing, Backing::Argument(_)) && memory.address != 0;
            self.marks.push(if is_buffer { Some([new()?, new()?]) } else { None });
        }
        Some(())
    }

    /// `None` unless the object is as its shortcuts expect.
    pub fn window(&mut self, index: usize, object: &Object) -> Option<Window> {
        let memory = Some(self.memories[index]).filter(|memory| memory.lead == 0)?;
        if self.marks.get(index).is_some_and(Option::is_some) {
            return None;
        }
        let records = match (self.histories.get_mut(memory.history), object.may_race()) {
            (Some(history), true) => history.address(memory.history_offset, object.granule)?,
            (None, false) => 0,
            _ => return None,
        };
        let (definedness, mask) = match memory.definedness.is_null() {
            true => ((&raw mut *self.defined).expose_provenance() as u64, 0),
            false => (memory.definedness.expose_provenance() as u64, u64::MAX),
        };
        let [readable, writable] = [memory.readable, memory.writable]
            .map(|is_allowed| if is_allowed { memory.size } else { 0 });
        Some(Window { readable, writable, definedness, mask, records })
    }

    #[cold]
    pub fn start_group(&mut self) {
        self.locals.iter().for_each(Definedness::clear);
    }

    /// # Safety
    /// The tag is right.
    pub unsafe fn declare(&mut self, tag: Tag) {
        let memory = &self.memories[tag.object()];
        if memory.space == Space::Private {
            // SAFETY: a private variable is followed by its shadow.
            unsafe { memory.definedness(tag, 0).write_bytes(0, memory.size as usize) };
        }
        self.declared.insert(tag.base(), tag.object());
    }

    pub fn remember(&mut self, address: u64, pointer: u64, tag: Tag) {
        if self.stored_pointers.len() == MAX_STORED_POINTERS {
            self.stored_pointers.clear();
        }
        self.stored_pointers.insert(address, (pointer, tag));
    }

    /// The tag of a pointer that was loaded from `address`, or the unknown one.
    pub fn recall(&self, address: u64, pointer: u64) -> Tag {
        let stored = self.stored_pointers.get(&address).filter(|stored| stored.0 == pointer);
        stored.map_or(Tag(0), |stored| stored.1)
    }

    /// The object that an address lies in.
    pub fn find(&self, address: u64) -> Option<Tag> {
        let placed = self.memories.iter().enumerate().map(|(object, it)| (it.address, object));
        let declared = self.declared.range(..=address).next_back().map(|(&base, &it)| (base, it));
        let holds = |&(base, object): &(u64, usize)| {
            base != 0 && address.wrapping_sub(base) < self.memories[object].size
        };
        let found = declared.into_iter().chain(placed).filter(holds);
        // Of a buffer and its part, the buffer allows more.
        let best =
            found.max_by_key(|&(_, it)| (self.memories[it].writable, self.memories[it].size));
        best.map(|(base, object)| Tag::new(object, base + self.memories[object].lead))
    }
}

impl Memory {
    fn bind(&mut self, pointee: &Pointee) {
        match *pointee {
            Pointee::Local { size } => self.size = size,
            Pointee::Shared { address, allocation: Some(ref whole) } => {
                (self.address, self.size) = (whole.start, whole.end - whole.start);
                self.lead = address - whole.start;
            }
            Pointee::Shared { allocation: None, .. } => self.bounded = false,
            Pointee::Buffer { address, size, ref tracking } => {
                (self.address, self.size) = (address, size);
                self.readable = !tracking.write_only;
                self.writable &= !tracking.read_only;
                if let Some(definedness) = &tracking.definedness {
                    self.definedness = definedness.at(address as usize, size as usize);
                }
            }
            Pointee::None => {}
        }
    }
}
