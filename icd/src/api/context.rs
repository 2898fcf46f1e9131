//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::fmt::LowerHex;
use std::sync::{Arc, Mutex};

use heddle_runtime::os::call_host;
use heddle_runtime::{self as runtime, Settings};
use opencl_sys as cl;

use super::allocations::Allocations;
use super::device::Device;
use super::{kind, platform};
use crate::ffi::{ClError, ClResult, In, Info, Kind, Ref, UserData, cl_error, ensure, locked};

type Notify = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);
/// Takes a handle and the user's data.
pub(crate) type Callback = unsafe extern "C" fn(*mut c_void, *mut c_void);

pub(crate) struct Context {
    pub runtime: Arc<runtime::Context>,
    pub devices: Vec<Ref<Device>>,
    pub allocations: Allocations,
    properties: Vec<cl::cl_context_properties>,
    /// Taken at the context's end, which running commands may outlive.
    notify: Arc<Mutex<Option<(Notify, UserData)>>>,
    destructors: Mutex<Vec<(Callback, UserData)>>,
}

kind!(
    Context,
    "context",
    cl::CL_INVALID_CONTEXT,
    fn destroy(&mut self, handle: cl::cl_context) {
        *locked(&self.notify) = None;
        for (callback, data) in locked(&self.destructors).drain(..).rev() {
            // SAFETY: the user gave both for this call.
            unsafe { call_host(callback as _, &[handle as usize, data.address()]) };
        }
    }
);

impl Context {
    fn new(
        settings: Settings,
        properties: Vec<cl::cl_context_properties>,
        devices: Vec<Ref<Device>>,
        notify: Option<(Notify, UserData)>,
    ) -> Self {
        let notify = Arc::new(Mutex::new(notify));
        let shared = notify.clone();
        let runtime = runtime::Context::with_listener(settings, move |message| {
            let notify = *locked(&shared);
            if let (Some((notify, data)), Ok(message)) = (notify, CString::new(message)) {
                // SAFETY: the user gave both for this call.
                unsafe {
                    call_host(notify as _, &[message.as_ptr() as usize, 0, 0, data.address()])
                };
            }
        });
        let (allocations, destructors) = Default::default();
        Self { runtime, devices, allocations, properties, notify, destructors }
    }

    /// `other` is the context of an object that is used with this one's.
    pub fn check_owns(&self, other: &Self, noun: &str) -> ClResult {
        ensure!(
            std::ptr::eq(self, other),
            CL_INVALID_CONTEXT,
            "the {noun} belongs to another context"
        );
        Ok(())
    }

    pub fn device(&self, handle: cl::cl_device_id) -> ClResult<Ref<Device>> {
        find_device(&self.devices, handle)
    }
}

pub(crate) fn find_device(among: &[Ref<Device>], id: cl::cl_device_id) -> ClResult<Ref<Device>> {
    let found = among.iter().find(|device| device.handle() == id).cloned();
    found.ok_or_else(|| {
        cl_error!(CL_INVALID_DEVICE, "{id:p} is no device of the context or program")
    })
}

pub(crate) fn device_list(devices: &[Ref<Device>]) -> Info {
    Info::list(&devices.iter().map(|device| device.handle()).collect::<Vec<_>>())
}

/// The pairs of a list of properties. A name that is there twice gives `code`.
pub(crate) fn pairs<T: PartialEq + LowerHex>(list: &[T], code: cl::cl_int) -> ClResult<&[[T; 2]]> {
    let (pairs, _) = list.as_chunks();
    for (index, [name, _]) in pairs.iter().enumerate() {
        if pairs[..index].iter().any(|earlier| earlier[0] == *name) {
            return Err(ClError::new(code, format_args!("the property {name:#x} is given twice")));
        }
    }
    Ok(pairs)
}

/// For a pair of such a list.
pub(crate) fn bad_property<T: LowerHex>([name, value]: [T; 2], code: cl::cl_int) -> ClError {
    ClError::new(
        code,
        format_args!("the property {name:#x} is unknown here, or cannot be {value:#x}"),
    )
}

/// For a callback that is optional.
pub(crate) fn check_user_data(has_callback: bool, data: UserData) -> ClResult {
    ensure!(
        has_callback || data.get().is_null(),
        CL_INVALID_VALUE,
        "user_data is given without pfn_notify"
    );
    Ok(())
}

fn check_properties(properties: &[cl::cl_context_properties]) -> ClResult {
    for &pair in pairs(properties, cl::CL_INVALID_PROPERTY)? {
        match pair {
            [cl::CL_CONTEXT_PLATFORM, value] => {
                platform::check_exactly(value as cl::cl_platform_id)?
            }
            [cl::CL_CONTEXT_INTEROP_USER_SYNC, 0 | 1] => {}
            _ => return Err(bad_property(pair, cl::CL_INVALID_PROPERTY)),
        }
    }
    Ok(())
}

fn create_on(
    properties: In<cl::cl_context_properties>,
    devices: impl FnOnce() -> ClResult<Vec<Ref<Device>>>,
    notify: Option<Notify>,
    data: UserData,
) -> ClResult<cl::cl_context> {
    let properties = properties.properties();
    check_properties(&properties)?;
    check_user_data(notify.is_some(), data)?;
    let settings = Settings::from_environment().clone();
    Ok(Context::new(settings, properties, devices()?, notify.map(|it| (it, data))).publish())
}

pub(crate) fn create(
    properties: In<cl::cl_context_properties>,
    count: cl::cl_uint,
    handles: In<cl::cl_device_id>,
    notify: Option<Notify>,
    data: UserData,
) -> ClResult<cl::cl_context> {
    let distinct_devices = || {
        let mut devices = Vec::new();
        for &handle in handles.filled_list(count, "devices")? {
            if find_device(&devices, handle).is_err() {
                devices.push(Device::get(handle)?);
            }
        }
        Ok(devices)
    };
    create_on(properties, distinct_devices, notify, data)
}

pub(crate) fn create_from_type(
    properties: In<cl::cl_context_properties>,
    wanted: cl::cl_device_type,
    notify: Option<Notify>,
    data: UserData,
) -> ClResult<cl::cl_context> {
    let devices = || Device::check_type(wanted).map(|()| vec![Device::root().clone()]);
    create_on(properties, devices, notify, data)
}

pub(crate) fn with_settings(settings: Settings) -> cl::cl_context {
    Context::new(settings, Vec::new(), vec![Device::root().clone()], None).publish()
}

pub(crate) fn get_info(context: cl::cl_context, name: cl::cl_context_info) -> ClResult<Info> {
    let context = Context::get(context)?;
    Ok(match name {
        cl::CL_CONTEXT_REFERENCE_COUNT => context.reference_count().into(),
        cl::CL_CONTEXT_NUM_DEVICES => (context.devices.len() as u32).into(),
        cl::CL_CONTEXT_DEVICES => device_list(&context.devices),
        cl::CL_CONTEXT_PROPERTIES => Info::list(&context.properties),
        _ => return Err(ClError::unknown_query(name)),
    })
}

pub(crate) fn set_destructor_callback(
    context: cl::cl_context,
    callback: Option<Callback>,
    data: UserData,
) -> ClResult {
    let context = Context::get(context)?;
    let callback = callback.ok_or_else(|| ClError::null("pfn_notify"))?;
    locked(&context.destructors).push((callback, data));
    Ok(())
}
