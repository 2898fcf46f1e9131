//! Turns the solver's model into a finding.

use heddle_ir::Loc;
use heddle_report::{Argument, Event, Finding, Kind, Place, ScopeFault, WorkItem};

use super::Prover;
use crate::term::{Scope, Term, signed};
use crate::trace::{Action, Claim, Obligation, TracedAccess};
use crate::{Stop, Verdict};

/// A work-item takes this many values of a model: its local ids, then its group ids.
pub const IDS: usize = 6;

fn verb(action: Action) -> &'static str {
    match action {
        Action::Read => "read",
        Action::Write(_) => "write",
        Action::Atomic { .. } => "atomic",
        Action::Copy { .. } => "copy",
    }
}

impl Prover<'_> {
    /// What a report needs of a model: the ids of this work-item, those of the one on `side`, which
    /// agrees with it on what has scope `shared`, and the arguments.
    pub(super) fn witnesses(&mut self, side: u8, shared: Scope) -> Vec<Term> {
        let mut terms = [self.ids.local, self.ids.group].concat();
        for index in 0..IDS {
            terms.push(
                self.terms
                    .rename(terms[index], |_, data| if data.scope > shared { side } else { 0 }),
            );
        }
        terms.extend(self.trace.arguments.iter().map(|argument| argument.1));
        terms
    }

    fn event(&self, action: &str, loc: Loc, ids: &[u64]) -> Event {
        let launch = self.subject.launch;
        let (local, group) = (&ids[..launch.dimensions], &ids[3..3 + launch.dimensions]);
        let global_id = (0..launch.dimensions)
            .map(|it| launch.offset[it] + group[it] * launch.local_size[it] + local[it])
            .collect();
        let work_item =
            Some(WorkItem { global_id, local_id: local.into(), group_id: group.into() });
        Event { place: Place::of(self.subject.module, loc), work_item, ..Event::new(action) }
    }

    fn finding(&self, kind: Kind, message: String, events: Vec<Event>, model: &[u64]) -> Finding {
        let (module, kernel) = (self.subject.module, self.subject.kernel);
        let func = &module.functions[kernel.function];
        let arguments =
            self.trace.arguments.iter().zip(&model[2 * IDS..]).map(|(&(index, _), &bits)| {
                let (param, ty) = (&kernel.params[index], func.ty(func.params()[index]));
                let value = if ty.is_float() {
                    format!("{:e}", heddle_ir::eval::to_f64(ty, bits))
                } else if param.type_name.starts_with('u') {
                    bits.to_string()
                } else {
                    signed(ty.bits(), bits).to_string()
                };
                Argument { name: param.name.clone(), value }
            });
        Finding {
            arguments: arguments.collect(),
            ..Finding::new(kind, &kernel.name, message, events)
        }
    }

    /// The model ends with the offset of the first access.
    pub(super) fn report_race(
        &self,
        [a, b]: [&TracedAccess; 2],
        cause: Option<ScopeFault>,
        model: &[u64],
    ) -> Stop {
        let object = &self.trace.objects[a.object];
        let index = (model[model.len() - 1] as i64).div_euclid(a.size.into());
        let (first, second, space) = (verb(a.action), verb(b.action), object.space.name());
        let (name, cause) = (&object.name, cause.map(|it| it.to_string()).unwrap_or_default());
        let message = format!("possible {first}-{second} race on {space} '{name}[{index}]'{cause}");
        let events =
            vec![self.event(first, a.loc, model), self.event(second, b.loc, &model[IDS..])];
        let finding = self.finding(Kind::DataRace, message, events, model);
        let finding =
            Finding { variable: Some(object.name.clone()), index: Some(index), ..finding };
        Stop::Verdict(Verdict::PossibleFault(Box::new(finding)))
    }

    pub(super) fn report_obligation(
        &self,
        obligation: &Obligation,
        has_other: bool,
        model: &[u64],
    ) -> Stop {
        let (kind, message, actions) = match obligation.claim {
            Claim::Modelled(what) => {
                return crate::unsupported(self.subject.module, obligation.loc, what);
            }
            Claim::InStep => {
                let what = "a loop with a sub-group's barrier and trips that differ in the group";
                return crate::unsupported(self.subject.module, obligation.loc, what);
            }
            Claim::Uniform | Claim::UniformInSubGroup => (
                Kind::BarrierDivergence,
                "possible barrier divergence".into(),
                &["reached", "not reached"][..],
            ),
            Claim::SameCopy => {
                let message = "work-items may differ in an asynchronous copy or in a wait".into();
                (Kind::AsyncCopy, message, &["called"; 2][..])
            }
            Claim::ClearOfCopy { object, copy } => {
                let name = &self.trace.objects[object].name;
                let message =
                    format!("possible race on '{name}' with a copy that has not been waited for");
                let events = vec![
                    self.event("access", obligation.loc, model),
                    self.event("copy", copy, model),
                ];
                let finding = Finding {
                    variable: Some(name.clone()),
                    ..self.finding(Kind::DataRace, message, events, model)
                };
                return Stop::Verdict(Verdict::PossibleFault(Box::new(finding)));
            }
            Claim::OfCopies(message) => (Kind::AsyncCopy, message.into(), &["called"][..]),
            Claim::Within(object) => {
                let name = &self.trace.objects[object].name;
                (Kind::OutOfBounds, format!("possible access outside '{name}'"), &["access"][..])
            }
            Claim::NotNull => (
                Kind::OutOfBounds,
                "possible access through a null pointer".into(),
                &["access"][..],
            ),
            Claim::Holds(kind) => {
                let message = format!("this {} may not hold", kind.name().replace('-', " "));
                (kind, message, &["evaluated"; 2][..1 + usize::from(has_other)])
            }
        };
        let events = actions
            .iter()
            .zip(model.chunks(IDS))
            .map(|(it, ids)| self.event(it, obligation.loc, ids));
        Stop::Verdict(Verdict::PossibleFault(Box::new(self.finding(
            kind,
            message,
            events.collect(),
            model,
        ))))
    }
}
