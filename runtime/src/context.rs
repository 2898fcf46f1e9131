//! What the queues of one user share: the settings, and where failures are reported.

use std::sync::Arc;

use heddle_compiler::Annotations;
use heddle_os::fork_gate;

use crate::check::Commands;
use crate::scheduler::{self, Progress};
use crate::{Buffer, Settings, complain, device};

type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    settings: Settings,
    listener: Option<Listener>,
    pub(crate) callbacks: Arc<Progress>,
    /// In check mode.
    pub(crate) commands: Option<Arc<Commands>>,
}

impl Context {
    /// `settings.threads` can only lower the number that the environment gives the process.
    pub fn new(settings: Settings) -> Arc<Self> {
        Self::create(settings, None)
    }

    /// The listener gets each report, on any thread.
    pub fn with_listener(
        settings: Settings,
        listener: impl Fn(&str) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Self::create(settings, Some(Box::new(listener)))
    }

    fn create(settings: Settings, listener: Option<Listener>) -> Arc<Self> {
        // The cores are counted now, before the host may bind this thread to fewer.
        device::threads();
        let commands = settings.check.then(|| Commands::new(&settings));
        Arc::new(Self { settings, listener, callbacks: Arc::default(), commands })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What the builds for this context do with them.
    pub fn annotations(&self) -> Annotations {
        if self.settings.check { Annotations::Keep } else { Annotations::Drop }
    }

    /// Waits for the commands so far that may use the memory, and for no others.
    pub fn wait_for_users(&self, memory: &Buffer) {
        scheduler::wait_for_users(self, memory);
    }

    /// Tells the listener.
    pub fn notify(&self, message: &str) {
        self.listener.iter().for_each(|listener| listener(message));
    }

    /// Tells the listener and stderr of a command that failed after its call had returned.
    pub(crate) fn report(&self, message: &str) {
        let _pass = fork_gate::enter();
        complain(message);
        self.notify(message);
    }
}
