//! Entry points: their execution modes, and what the host can learn about their parameters.

use heddle_ir::abi::SUB_GROUP_SIZES;
use heddle_ir::{EntityRef, FuncId, Kernel, Param, ParamKind, Space, TypeQualifiers};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{ExecutionMode, Op};

use crate::binary::Instruction;
use crate::body::Convention;
use crate::declarations::Function;
use crate::salvage::Failures;
use crate::types::{Kind, Type};
use crate::unit::Unit;
use crate::{Checked, Error, Id, limits, require};

pub struct EntryPoint<'a> {
    pub inst: Instruction<'a>,
    pub function: Id,
    pub name: String,
}

/// The lists that the LLVM translator may leave in `OpString`s, by their kind and kernel.
type Lists = FxHashMap<String, String>;

impl<'a> Unit<'a> {
    pub fn add_kernels(&mut self, failures: &Failures) -> Result<(), Error> {
        let (lists, mut names) = (self.argument_lists(), FxHashSet::default());
        for entry in std::mem::take(&mut self.entry_points) {
            if !names.insert(entry.name.clone()) {
                return Err(entry.inst.error(format!("two kernels are named '{}'", entry.name)));
            }
            let failure = failures.get(&entry.function).cloned();
            match failure.map_or_else(|| self.kernel(&entry, &lists), Err) {
                Ok(kernel) => self.module.kernels.push(kernel),
                Err(error) => self.left_out.push((entry.name, error)),
            }
        }
        Ok(())
    }

    fn kernel(&mut self, entry: &EntryPoint, lists: &Lists) -> Result<Kernel, Error> {
        let (mut kernel, function, convention) =
            self.signature(entry, lists).map_err(|problem| entry.inst.error(problem))?;
        for mode in self.modes.get(&entry.function).cloned().unwrap_or_default() {
            self.apply(&mut kernel, mode).map_err(|problem| mode.error(problem))?;
        }
        Ok(Kernel { function: self.func_id(function, convention), ..kernel })
    }

    fn argument_lists(&self) -> Lists {
        let mut strings: Vec<(&Id, &String)> = self.notes.strings.iter().collect();
        strings.sort_unstable();
        let lists = strings.into_iter().filter_map(|(_, text)| {
            let (kind, rest) = text.strip_prefix("kernel_arg_")?.split_once('.')?;
            let (kernel, list) = rest.split_once('.')?;
            Some((format!("{kind}.{kernel}"), list.to_owned()))
        });
        lists.collect()
    }

    /// The kernel, which is yet to get its function, and how that is to be made.
    fn signature(
        &mut self,
        entry: &EntryPoint,
        lists: &Lists,
    ) -> Checked<(Kernel, Id, Convention)> {
        let outer = self.function(entry.function)?;
        require!(!outer.body.is_empty(), "its function has no body");
        require!(matches!(outer.result.kind, Kind::Void), "its function returns a value");
        self.spend((outer.params.len() + outer.body.len()) as u64)?;
        let inner = self.forwarded_to(&outer).unwrap_or_else(|| outer.clone());
        let list = |kind: &str| -> Option<Vec<&str>> {
            let list = lists.get(&format!("{kind}.{}", entry.name))?;
            Some(list.split_terminator(',').collect())
                .filter(|it: &Vec<_>| it.len() == outer.params.len())
        };
        let (types, qualifiers) = (list("type"), list("type_qual"));
        let mut params = Vec::new();
        for index in 0..outer.params.len() {
            let param = self.param([&outer, &inner], index);
            let mut param = param.map_err(|problem| format!("parameter {index}: {problem}"))?;
            if let Some(types) = &types {
                param.type_name = types[index].into();
            }
            if let (Some(qualifiers), ParamKind::Pointer(space)) = (&qualifiers, param.kind) {
                let [constant, restrict, volatile] =
                    ["const", "restrict", "volatile"].map(|word| qualifiers[index].contains(word));
                let constant = constant || space == Space::Constant;
                param.qualifiers = TypeQualifiers { constant, restrict, volatile };
            }
            params.push(param);
        }
        let in_memory = params.iter().any(|it| matches!(it.kind, ParamKind::Aggregate { .. }));
        let has_bools = outer.params.iter().any(|(_, ty)| matches!(ty.kind, Kind::Bool));
        let convention = if in_memory || has_bools { Convention::Launch } else { Convention::Call };
        let kernel = Kernel {
            name: entry.name.clone(),
            function: FuncId::new(0),
            params,
            required_local_size: None,
            required_sub_group_size: None,
            required_sub_groups: None,
            attributes: String::new(),
            uniform_groups: self.request.options.uniform_work_group_size,
        };
        Ok((kernel, inner.id, convention))
    }

    /// The function that this one does nothing but call with its own parameters.
    fn forwarded_to(&self, outer: &Function) -> Option<Function<'a>> {
        let mut insts = outer.body.iter().filter(|it| !matches!(it.op, Op::Line | Op::NoLine));
        let [_, call, end] = [insts.next()?, insts.next()?, insts.next()?];
        let inner = self.function(call.operands.word(2).ok()?).ok()?;
        let passed = call.operands.from(3).0.iter().eq(outer.params.iter().map(|(id, _)| id));
        let alike = outer.params.iter().zip(&*inner.params).all(|((a, first), (b, second))| {
            std::rc::Rc::ptr_eq(first, second)
                && self.notes.of(*a).by_value == self.notes.of(*b).by_value
        });
        let fits = alike && inner.params.len() == outer.params.len() && inner.result.leaves == 0;
        let forwards = call.op == Op::FunctionCall && end.op == Op::Return && passed;
        (forwards && fits && !inner.body.is_empty()).then_some(inner)
    }

    fn param(&self, functions: [&Function; 2], index: usize) -> Checked<Param> {
        let (id, ty) = &functions[0].params[index];
        let notes = self.notes.of(*id);
        let aggregate = |ty: &Type, align: u32| {
            require!(
                ty.size <= limits::PRIVATE_BYTES,
                "it has over {} bytes",
                limits::PRIVATE_BYTES
            );
            Ok(ParamKind::Aggregate { size: ty.size as u32, align })
        };
        let kind = match ty.kind {
            Kind::Bool | Kind::Int(_) | Kind::Float(_) => {
                ParamKind::Scalar { size: ty.size as u32 }
            }
            Kind::Vector(..) | Kind::Array(..) | Kind::Struct(_) => aggregate(ty, ty.align)?,
            Kind::Pointer(Space::Private, _) if notes.by_value => {
                let pointee = self.pointee(ty)?;
                aggregate(&pointee, self.alignment(*id, &pointee)?)?
            }
            Kind::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _) => {
                ParamKind::Pointer(space)
            }
            Kind::Image(kind, access) => ParamKind::Image(kind, access),
            Kind::Sampler => ParamKind::Sampler,
            _ => return Err("a kernel cannot take this type".into()),
        };
        let name = functions.iter().find_map(|function| {
            let debug = self.notes.params.get(&(function.id, index as u32));
            debug
                .and_then(|&it| self.notes.string(it))
                .or(self.notes.name(function.params[index].0))
        });
        let mut qualifiers = TypeQualifiers::default();
        if let ParamKind::Pointer(space) = kind {
            let constant = notes.constant || space == Space::Constant;
            qualifiers =
                TypeQualifiers { constant, restrict: notes.restrict, volatile: notes.volatile };
        }
        Ok(Param {
            name: name.map_or_else(|| format!("arg{index}"), str::to_owned),
            type_name: self.type_name(ty, matches!(kind, ParamKind::Pointer(_))),
            kind,
            qualifiers,
        })
    }

    /// Integers have no sign in SPIR-V, and are called signed.
    fn type_name(&self, ty: &Type, starred: bool) -> String {
        match ty.kind {
            Kind::Bool => "bool".into(),
            Kind::Image(kind, _) => kind.name().into(),
            Kind::Pointer(_, pointee) => {
                let number = self.ty(pointee).and_then(|ty| ty.c_name(true)).ok();
                let record = self.notes.name(pointee).map(|name| name.replacen('.', " ", 1));
                number.or(record).unwrap_or("void".into()) + if starred { "*" } else { "" }
            }
            _ => ty.c_name(true).unwrap_or("struct".into()),
        }
    }

    fn apply(&mut self, kernel: &mut Kernel, inst: Instruction) -> Checked {
        self.spend(1)?;
        let (mode, operands) = (inst.operands.named(1, ExecutionMode::from_u32)?, inst.operands);
        let size = |index: usize| match inst.op {
            Op::ExecutionModeId => self.integer(operands.word(index)?),
            _ => operands.word(index).map(u64::from),
        };
        let sizes = || -> Checked<[u64; 3]> { Ok([size(2)?, size(3)?, size(4)?]) };
        let attribute = match mode {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => {
                let [x, y, z] = *kernel.required_local_size.insert(sizes()?);
                require!(x.min(y).min(z) > 0, "a local size is 0");
                format!("reqd_work_group_size({x},{y},{z})")
            }
            ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => {
                let [x, y, z] = sizes()?;
                format!("work_group_size_hint({x},{y},{z})")
            }
            ExecutionMode::VecTypeHint => {
                let names = ["char", "short", "int", "long", "half", "float", "double"];
                let hint = operands.word(2)?;
                let name = names.get(hint as usize & 0xffff).ok_or("its hint names no type")?;
                match hint >> 16 {
                    0 | 1 => format!("vec_type_hint({name})"),
                    count => format!("vec_type_hint({name}{count})"),
                }
            }
            ExecutionMode::SubgroupSize => {
                let asked = size(2)?;
                let known = SUB_GROUP_SIZES.into_iter().find(|&it| u64::from(it) == asked);
                require!(known.is_some(), "a sub-group has 8, 16 or 32 work-items, not {asked}");
                kernel.required_sub_group_size = known;
                format!("intel_reqd_sub_group_size({asked})")
            }
            ExecutionMode::SubgroupsPerWorkgroup | ExecutionMode::SubgroupsPerWorkgroupId => {
                let count = u32::try_from(size(2)?).ok().filter(|&count| count > 0);
                kernel.required_sub_groups = Some(count.ok_or("its count is out of range")?);
                return Ok(());
            }
            // Only `mad` is ever contracted.
            ExecutionMode::ContractionOff => return Ok(()),
            ExecutionMode::Initializer | ExecutionMode::Finalizer => {
                let name = &kernel.name;
                self.warnings.push(format!("the {mode:?} '{name}' runs only if it is enqueued"));
                return Ok(());
            }
            _ => return Err(format!("the mode {mode:?} is not supported")),
        };
        if !kernel.attributes.is_empty() {
            kernel.attributes.push(' ');
        }
        kernel.attributes += &attribute;
        Ok(())
    }
}
