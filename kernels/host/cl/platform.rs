//! Finding drivers, and making a context on one.

use std::ffi::{OsStr, c_char, c_void};
use std::ptr::{null, null_mut};

use heddle_runtime::Settings;
use heddle_runtime::os::loader;
use libloading::Library;

use super::{Api, Error, Object, Result, call, check, create, info_string, sys};

type ListPlatforms = unsafe extern "C" fn(u32, *mut sys::cl_platform_id, *mut u32) -> i32;
type FindFunction = unsafe extern "C" fn(*const c_char) -> *mut c_void;

const PLATFORM_NOT_FOUND: i32 = -1001;

/// A platform whose driver stays loaded for good.
#[derive(Clone, Copy)]
pub struct Platform {
    pub raw: sys::cl_platform_id,
    pub api: &'static Api,
}

// SAFETY: platforms are immutable.
unsafe impl Send for Platform {}
// SAFETY: as for `Send`.
unsafe impl Sync for Platform {}

impl Platform {
    /// The Heddle that is linked into this process.
    pub fn linked() -> Result<Self> {
        // SAFETY: this is a driver's entry point.
        unsafe { Self::of_driver(heddle_icd::clGetExtensionFunctionAddress) }
    }

    /// The driver in a shared library, without the loader.
    pub fn load(path: impl AsRef<OsStr>) -> Result<Self> {
        // SAFETY: every driver exports this function with this signature.
        unsafe { Self::of_driver(symbol(path.as_ref(), "clGetExtensionFunctionAddress")?) }
    }

    /// The platforms that the system's loader finds. It is an error if there is no loader.
    pub fn installed() -> Result<Vec<Self>> {
        // SAFETY: every loader exports this function with this signature.
        unsafe { Self::list(symbol(loader::FILE_NAME.as_ref(), "clGetPlatformIDs")?) }
    }

    unsafe fn of_driver(find: FindFunction) -> Result<Self> {
        // SAFETY: `cl_khr_icd` specifies both functions.
        let platforms = unsafe {
            let address = find(c"clIcdGetPlatformIDsKHR".as_ptr());
            let list = std::mem::transmute::<*mut c_void, Option<ListPlatforms>>(address);
            list.map_or(Ok(Vec::new()), |list| Self::list(list))?
        };
        platforms.first().copied().ok_or(Error::Load("the driver has no platform".to_owned()))
    }

    unsafe fn list(list: ListPlatforms) -> Result<Vec<Self>> {
        let (mut ids, mut count) = ([null_mut(); 32], 0);
        // SAFETY: `ids` has the stated length.
        match unsafe { list(ids.len() as u32, ids.as_mut_ptr(), &mut count) } {
            PLATFORM_NOT_FOUND => count = 0,
            code => check("clGetPlatformIDs", code)?,
        }
        // SAFETY: under `cl_khr_icd`, each handle starts with a pointer to its dispatch table.
        let platform = |raw: sys::cl_platform_id| Self { raw, api: unsafe { *raw.cast() } };
        Ok(ids.into_iter().take(count as usize).map(platform).collect())
    }

    /// A string such as `CL_PLATFORM_NAME`.
    pub fn info(self, name: sys::cl_platform_info) -> Result<String> {
        // SAFETY: `info_string` passes valid pointers.
        info_string(|size, value, out| unsafe {
            call!(self.api, clGetPlatformInfo(self.raw, name, size, value, out))
        })
    }

    /// A context on the first device.
    pub fn context(self) -> Result<Context> {
        let device = self.device()?;
        // SAFETY: the list is one live device.
        let context = unsafe {
            create!(
                self.api,
                clCreateContext(null(), 1, &device, None, null_mut()),
                clReleaseContext
            )?
        };
        self.add_queue(context)
    }

    fn device(self) -> Result<sys::cl_device_id> {
        let (all, mut device) = (sys::CL_DEVICE_TYPE_ALL, null_mut());
        // SAFETY: there is room for one device.
        unsafe { call!(self.api, clGetDeviceIDs(self.raw, all, 1, &mut device, null_mut()))? };
        Ok(device)
    }

    fn add_queue(self, context: Object) -> Result<Context> {
        let (api, device) = (self.api, self.device()?);
        // SAFETY: the handles are alive.
        let queue = unsafe {
            create!(api, clCreateCommandQueue(context.raw, device, 0), clReleaseCommandQueue)?
        };
        Ok(Context { api, device, queue, context })
    }
}

/// # Safety
/// `T` must be the type of the function.
unsafe fn symbol<T: Copy>(path: &OsStr, name: &str) -> Result<T> {
    let failed = |error: libloading::Error| Error::Load(error.to_string());
    // SAFETY: the library is never unloaded, and the caller vouches for the type.
    unsafe {
        let library = Box::leak(Box::new(Library::new(path).map_err(failed)?));
        Ok(*library.get(name.as_bytes()).map_err(failed)?)
    }
}

/// A context of one device, with an in-order queue.
pub struct Context {
    /// For calls that this library does not wrap.
    pub api: &'static Api,
    device: sys::cl_device_id,
    queue: Object,
    context: Object,
}

// SAFETY: the device is immutable, and the other handles are thread-safe.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

impl Context {
    /// On the linked driver, with these settings in place of the environment's.
    pub fn with_settings(settings: Settings) -> Result<Self> {
        let platform = Platform::linked()?;
        let release = platform.api.clReleaseContext.expect("clReleaseContext");
        platform.add_queue(Object { raw: heddle_icd::context_with_settings(settings), release })
    }

    pub fn raw(&self) -> sys::cl_context {
        self.context.raw
    }

    pub fn device(&self) -> sys::cl_device_id {
        self.device
    }

    pub fn queue(&self) -> sys::cl_command_queue {
        self.queue.raw
    }

    /// A string such as `CL_DEVICE_NAME`.
    pub fn device_info(&self, name: sys::cl_device_info) -> Result<String> {
        // SAFETY: `info_string` passes valid pointers.
        info_string(|size, value, out| unsafe {
            call!(self.api, clGetDeviceInfo(self.device, name, size, value, out))
        })
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.api, clFinish(self.queue())) }
    }
}
