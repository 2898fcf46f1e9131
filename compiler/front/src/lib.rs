//! The OpenCL C front end. Internal to Heddle: nothing here is a stable interface.
