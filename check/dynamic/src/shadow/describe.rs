//! Puts faults into words.

use heddle_ir::{Annotation, Space};
use heddle_report::{Event, Finding, Kind, Place, ScopeFault, WorkItem};

use super::State;
use super::access::Target;
use super::group::Arrival;
use super::history::{self, Record};
use crate::instrument::Role;

#[derive(Clone, Copy)]
pub enum Fault {
    OutOfBounds,
    Misaligned,
    ReadOnly,
    WriteOnly,
}

/// A part of a variable.
struct Element {
    variable: Option<String>,
    index: Option<i64>,
    /// As in `local 'tile[3]'`.
    text: String,
}

impl Element {
    fn attach(self, finding: Finding) -> Finding {
        Finding { variable: self.variable, index: self.index, ..finding }
    }
}

impl State {
    #[cold]
    pub(super) fn report_access(&mut self, fault: Fault, target: Target) {
        let kind = match fault {
            Fault::OutOfBounds => Kind::OutOfBounds,
            Fault::Misaligned => Kind::Misaligned,
            Fault::ReadOnly => Kind::ReadOnly,
            Fault::WriteOnly => Kind::WriteOnly,
        };
        self.report(kind, [target.site, 0, target.tag.object()], |this| {
            let (element, action) = (this.element(target), this.action(target.site));
            let (site, text) = (&this.checked.sites[target.site], &element.text);
            let (size, offset) =
                (this.objects.memories[target.tag.object()].size, target.offset as i64);
            let message = match fault {
                Fault::OutOfBounds if target.tag.base() == 0 => {
                    format!("{action} through a null pointer")
                }
                Fault::OutOfBounds => {
                    format!("out-of-bounds {action} of {text} (byte {offset} of {size})")
                }
                Fault::Misaligned => {
                    let (start, align) = (offset - i64::from(site.lead), site.align);
                    format!(
                        "misaligned {action} of {text} (byte {start} is no multiple of {align})"
                    )
                }
                Fault::ReadOnly => format!("{action} of read-only {text}"),
                Fault::WriteOnly => format!("{action} of write-only {text}"),
            };
            element.attach(this.finding(kind, message, vec![this.own_event(action, target.site)]))
        });
    }

    #[cold]
    pub(super) fn report_race(
        &mut self,
        target: Target,
        own: Record,
        other: Record,
        is_same_value: bool,
    ) {
        let object = &self.checked.objects[target.tag.object()];
        let is_doubtful = self.group.diverged || self.group.clock.has_run_out();
        if is_doubtful || is_same_value && (object.hidden || !self.reporter.same_values) {
            return;
        }
        let kind = if is_same_value { Kind::SameValueRace } else { Kind::DataRace };
        self.report(kind, [target.site, other.site(), target.tag.object()], |this| {
            let element = this.element(target);
            let [first, second] = [other.site(), target.site].map(|site| this.action(site));
            let what = if is_same_value { "same-value" } else { &format!("{first}-{second}") };
            let events =
                vec![this.access_event(own, target.site), this.access_event(other, other.site())];
            let cause = this.scope_fault(target, own.kind(), other).map(|it| it.to_string());
            let message = format!("{what} race on {}{}", element.text, cause.unwrap_or_default());
            element.attach(this.finding(kind, message, events))
        });
    }

    fn access_event(&self, record: Record, site: usize) -> Event {
        let action = self.action(site);
        match self.group.clock.is_by_outsider(record) {
            true => self.event_at(&format!("{action} by an asynchronous copy"), site),
            false => self.event(action, site, self.group.author(record)),
        }
    }

    /// Why two accesses race, if a scope is the cause.
    fn scope_fault(&self, target: Target, own: history::Kind, other: Record) -> Option<ScopeFault> {
        let global = self.checked.objects[target.tag.object()].space != Space::Local;
        let clock = &self.group.clock;
        if !own.is_atomic() || !other.kind().is_atomic() {
            return clock.barrier_since(other, global).map(ScopeFault::Barrier);
        }
        let scopes = [other.site(), target.site].map(|site| self.checked.sites[site].scope);
        Some(ScopeFault::Narrow(scopes[0].min(scopes[1])))
    }

    /// `target` is where it is stored.
    #[cold]
    pub(super) fn report_undefined(&mut self, site: usize, target: Option<Target>, origin: usize) {
        if self.group.diverged {
            return;
        }
        self.report(Kind::Uninitialized, [site, origin, 0], |this| {
            let (action, effect) = match (target, &this.checked.sites[site].role) {
                (Some(target), _) => {
                    ("stored", format!("is stored in {}", this.element(target).text))
                }
                (None, Role::Address) => ("used", "is used in an address".into()),
                (None, _) => ("used", "decides a branch".into()),
            };
            let mut events = vec![this.own_event(action, site)];
            let read = this.reporter.undefined_read(this.group.item, origin);
            let source = match (&this.checked.sites[origin].role, read) {
                (Role::Declaration(name), _) if !name.is_empty() => {
                    events.push(this.event_at("declared here", origin));
                    let (variable, text) = (Some(name.to_string()), format!("private '{name}'"));
                    Element { variable, index: None, text }
                }
                (_, Some(read)) => {
                    events.push(this.own_event("read", origin));
                    this.element(read)
                }
                _ => Element { variable: None, index: None, text: "private memory".into() },
            };
            let message = format!("an uninitialized value from {} {effect}", source.text);
            source.attach(this.finding(Kind::Uninitialized, message, events))
        });
    }

    #[cold]
    pub(super) fn report_divergence(&mut self, first: Arrival, site: usize) {
        let mut arrivals = [first, Arrival { site, item: self.group.item }];
        arrivals.sort_by_key(|arrival| arrival.site == 0);
        self.report(Kind::BarrierDivergence, [arrivals[0].site, arrivals[1].site, 0], |this| {
            let event = |Arrival { site, item }: Arrival| {
                let action =
                    if site == 0 { "the kernel's end is reached" } else { "barrier reached" };
                this.event(action, site, this.group.member(item))
            };
            let message = match first.site == site {
                true => "work-items reach a barrier in different iterations",
                false => "only a part of the work-group reaches a barrier",
            };
            this.finding(Kind::BarrierDivergence, message.into(), arrivals.map(event).into())
        });
    }

    #[cold]
    pub(super) fn report_absence(&mut self, absent: u64, site: usize) {
        self.report(Kind::BarrierDivergence, [site, 0, 0], |this| {
            let missing = this.event("not reached", 0, this.group.member(absent));
            let message =
                "only a part of the sub-group reaches a function that all of it must".into();
            this.finding(
                Kind::BarrierDivergence,
                message,
                vec![this.own_event("reached", site), missing],
            )
        });
    }

    #[cold]
    pub(super) fn report_annotation(&mut self, site: usize, annotation: Annotation) {
        let (kind, message) = match annotation {
            Annotation::Requires => (Kind::Precondition, "a precondition fails"),
            Annotation::Assert => (Kind::Assertion, "an assertion fails"),
            Annotation::Invariant => (Kind::Invariant, "a loop invariant fails"),
            Annotation::FunctionWide => (Kind::Invariant, "an invariant fails"),
            _ => (Kind::BarrierInvariant, "a barrier invariant fails"),
        };
        self.report(kind, [site, 0, 0], |this| {
            let mut events = vec![this.own_event("evaluated", site)];
            let partner = this.group.partner().map(|item| this.group.member(item));
            events.extend(partner.map(|item| this.event("the other part is played", 0, item)));
            this.finding(kind, message.into(), events)
        });
    }

    /// Puts it into words only the first time for these sites and this object.
    pub(super) fn report(
        &mut self,
        kind: Kind,
        key: [usize; 3],
        describe: impl FnOnce(&Self) -> Finding,
    ) {
        if !self.reporter.count(kind, key) {
            let finding = describe(self);
            self.reporter.add(key, finding);
        }
    }

    pub(super) fn finding(&self, kind: Kind, message: String, events: Vec<Event>) -> Finding {
        Finding::new(kind, &self.checked.kernel.info().name, message, events)
    }

    pub(super) fn action(&self, site: usize) -> &'static str {
        match self.checked.sites[site].role {
            Role::Read => "read",
            Role::Write | Role::Copy => "write",
            Role::AtomicRead | Role::AtomicWrite | Role::AtomicUpdate | Role::AtomicSwap => {
                "atomic"
            }
            _ => "access",
        }
    }

    /// One of no work-item.
    pub(super) fn event_at(&self, action: &str, site: usize) -> Event {
        let place_of = |loc| Place::of(self.checked.kernel.module(), loc);
        let (loc, calls) = self.checked.stacks.resolve(self.checked.sites[site].loc);
        let calls = calls.into_iter().filter_map(place_of).collect();
        Event { place: place_of(loc), calls, ..Event::new(action) }
    }

    pub(super) fn event(&self, action: &str, site: usize, item: WorkItem) -> Event {
        Event { work_item: Some(item), ..self.event_at(action, site) }
    }

    pub(super) fn own_event(&self, action: &str, site: usize) -> Event {
        self.event(action, site, self.group.member(self.group.item))
    }

    fn element(&self, Target { site, tag, offset }: Target) -> Element {
        let (object, step) =
            (&self.checked.objects[tag.object()], self.checked.sites[site].element);
        let space = object.space.name();
        if object.name.is_empty() {
            return Element { variable: None, index: None, text: format!("{space} memory") };
        }
        let lead = self.objects.memories[tag.object()].lead;
        let index = (offset.wrapping_sub(lead) as i64).div_euclid(step.into());
        let index = (index != 0 || object.size != u64::from(step)).then_some(index);
        let subscript = index.map(|index| format!("[{index}]")).unwrap_or_default();
        let text = format!("{space} '{}{subscript}'", object.name);
        Element { variable: Some(object.name.clone()), index, text }
    }
}
