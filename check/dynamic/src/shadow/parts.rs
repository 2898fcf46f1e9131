//! The bounds of what is no object: rows and members of variables, and images.

use heddle_ir::abi::ImageDescriptor;
use heddle_ir::{ImageKind, ParamKind};
use heddle_report::{Finding, Kind};

use super::State;
use super::objects::Tag;
use crate::layout::pixel;

impl State {
    /// `address` is that of the element, whose index is not below the length.
    #[cold]
    pub(super) fn stray_index(
        &mut self,
        site: usize,
        tag: Tag,
        address: u64,
        index: i64,
        length: u64,
    ) {
        let tag = Some(tag).filter(|tag| tag.object() != 0).or_else(|| self.objects.find(address));
        let object = tag.map_or(0, Tag::object);
        let memory = &self.objects.memories[object];
        // The access itself is reported if it leaves its object too.
        if tag.is_some_and(|tag| memory.bounded && memory.offset(tag, address) >= memory.size) {
            return;
        }
        self.report(Kind::OutOfBounds, [site, 0, object], |this| {
            let object = &this.checked.objects[object];
            let variable = Some(object.name.clone()).filter(|name| !name.is_empty());
            let within =
                variable.as_ref().map(|name| format!(" within {} '{name}'", object.space.name()));
            let message = format!(
                "index {index} lies outside an array of {length}{}",
                within.unwrap_or_default()
            );
            let events = vec![this.own_event("subscripted", site)];
            Finding {
                variable,
                index: Some(index),
                ..this.finding(Kind::OutOfBounds, message, events)
            }
        });
    }

    /// `about` is as [`pixel`] lays it out.
    pub(super) fn check_pixel(
        &mut self,
        site: usize,
        image: &ImageDescriptor,
        about: u64,
        at: [i32; 3],
    ) {
        let param = (about >> pixel::PARAM_SHIFT) as usize;
        let ParamKind::Image(kind, _) = self.checked.kernel.info().params[param].kind else {
            return;
        };
        let ImageDescriptor { width, height, depth, layers, .. } = *image;
        let (sizes, has_layers): (&[u32], bool) = match kind {
            ImageKind::Image1d | ImageKind::Image1dBuffer => (&[width], false),
            ImageKind::Image1dArray => (&[width, layers], true),
            ImageKind::Image2d => (&[width, height], false),
            ImageKind::Image2dArray => (&[width, height, layers], true),
            ImageKind::Image3d => (&[width, height, depth], false),
        };
        // Any sampler clamps the layer, and one with an addressing mode takes any coordinates.
        let checked = sizes.len() - usize::from(has_layers && about & pixel::SAMPLED != 0);
        let is_inside = sizes[..checked].iter().zip(at).all(|(&size, at)| (at as u32) < size);
        if is_inside || about & pixel::ADDRESSING != 0 {
            return;
        }
        self.report(Kind::OutOfBounds, [site, 0, 0], |this| {
            let name = this.checked.kernel.info().params[param].name.clone();
            let action = if about & pixel::WRITES != 0 { "write" } else { "read" };
            let at = &at[..sizes.len()];
            let message =
                format!("out-of-bounds {action} of image '{name}' (pixel {at:?} of {sizes:?})");
            let events = vec![this.own_event(action, site)];
            Finding { variable: Some(name), ..this.finding(Kind::OutOfBounds, message, events) }
        });
    }
}
