//! Runs tests in a child process, so that a crash or a hang is one more verdict.
//!
//! The parent writes a line that names the drivers, a file test and a NUL. The child writes each
//! driver's name as it starts on it, then a line with the verdict.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use heddle_kernels::host::Result;
use heddle_kernels::host::cl::{Context, Platform, sys};
use heddle_report::Finding;
use heddle_runtime::Settings;
use heddle_test_support::Config;
use heddle_test_support::file_test::FileTest;

/// Names the first installed platform that is not Heddle.
pub const PEER: &str = "peer";
/// Names check mode, which must give the same results and find nothing.
pub const CHECKED: &str = "checked";
/// Names a build for a debugger to step through, which must give the same results.
pub const STEPPED: &str = "stepped";
/// Check mode keeps a history of every byte, for which a far allocation is too large.
const MAX_CHECKED_BYTES: usize = 1 << 30;
/// A driver that takes this long hangs.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Failure {
    /// A configuration, [`PEER`], [`CHECKED`], [`STEPPED`], or `build`.
    pub driver: String,
    /// `wrong`, `error`, `crash`, `hang`, or the place of a panic.
    pub kind: String,
    pub detail: String,
}

pub fn peer() -> Option<Platform> {
    let is_other = |platform: &Platform| {
        platform.info(sys::CL_PLATFORM_NAME).is_ok_and(|name| name != "Heddle")
    };
    Platform::installed().ok()?.into_iter().find(is_other)
}

#[derive(Default)]
pub struct Worker(Option<(Child, Receiver<String>)>);

impl Worker {
    /// Compares the drivers with the interpreter.
    pub fn check(&mut self, text: &str, drivers: &[String]) -> Result<Option<Failure>> {
        self.check_within(PATIENCE, text, drivers)
    }

    pub fn check_within(
        &mut self,
        patience: Duration,
        text: &str,
        drivers: &[String],
    ) -> Result<Option<Failure>> {
        let (child, lines) = match &mut self.0 {
            Some(running) => running,
            empty => empty.insert(spawn()?),
        };
        let request = format!("{}\n{text}\0", drivers.join(" "));
        child.stdin.as_mut().expect("it is piped").write_all(request.as_bytes())?;
        let mut driver = String::new();
        let slowdown = if heddle_test_support::child::emulator().is_some() { 10 } else { 1 };
        let (kind, detail) = loop {
            match lines
                .recv_timeout(patience * slowdown)
                .as_deref()
                .map(|line| line.split_once('\t'))
            {
                Ok(Some(("on", name))) => driver = name.to_owned(),
                Ok(Some(("ok", _))) => return Ok(None),
                Ok(Some((kind, detail))) => break (kind.to_owned(), detail.replace('\t', "\n")),
                Ok(None) => {}
                Err(RecvTimeoutError::Timeout) => break ("hang".to_owned(), String::new()),
                Err(RecvTimeoutError::Disconnected) => {
                    break ("crash".to_owned(), child.wait()?.to_string());
                }
            }
        };
        if driver != "build" && kind != "wrong" || kind == "crash" || kind == "hang" {
            *self = Self::default();
        }
        Ok(Some(Failure { driver, kind, detail }))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.0 {
            // Both fail only if it has ended already.
            let _ = (child.kill(), child.wait());
        }
    }
}

fn spawn() -> Result<(Child, Receiver<String>)> {
    let mut command = heddle_test_support::child::this_program();
    command.arg("--serve").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let (stdout, (sender, receiver)) = (child.stdout.take().expect("it is piped"), channel());
    std::thread::spawn(move || {
        BufReader::new(stdout)
            .lines()
            .map_while(|line| line.ok())
            .try_for_each(|line| sender.send(line))
    });
    Ok((child, receiver))
}

/// The place and the message of the first panic, which the driver may have caught.
static PANIC: Mutex<Option<(String, String)>> = Mutex::new(None);

pub fn serve() -> Result<()> {
    std::panic::set_hook(Box::new(|info| {
        let place =
            info.location().map_or("panic".to_owned(), |at| format!("{}:{}", at.file(), at.line()));
        let message = info.payload_as_str().unwrap_or_default().to_owned();
        PANIC.lock().unwrap().get_or_insert((place, message));
    }));
    let (mut contexts, findings) = (HashMap::new(), findings_file());
    for request in std::io::stdin().lock().split(0) {
        let request = String::from_utf8(request?)?;
        let (drivers, text) = request.split_once('\n').ok_or("the request names no drivers")?;
        let result =
            catch_unwind(AssertUnwindSafe(|| compare(text, drivers, &mut contexts, &findings)));
        let (kind, detail) = PANIC.lock().unwrap().take().unwrap_or_else(|| match result {
            Ok(Err(error)) if error.to_string().contains("differs in") => {
                ("wrong".to_owned(), error.to_string())
            }
            Ok(Err(error)) => ("error".to_owned(), error.to_string()),
            _ => ("ok".to_owned(), String::new()),
        });
        println!("{kind}\t{}", detail.replace('\n', "\t"));
    }
    Ok(())
}

/// It exists only between a finding and its verdict.
fn findings_file() -> PathBuf {
    std::env::temp_dir().join(format!("heddle-random-{}.json", std::process::id()))
}

fn compare(
    text: &str,
    drivers: &str,
    contexts: &mut HashMap<String, Context>,
    findings: &Path,
) -> Result<()> {
    println!("on\tbuild");
    let test = FileTest::parse(text)?;
    let (mut reference, reference_name) = (None, Config::INTERPRETER.to_string());
    for driver in [&*reference_name].into_iter().chain(drivers.split(' ')) {
        if driver == CHECKED && test.job.buffers.iter().any(|it| it.size > MAX_CHECKED_BYTES) {
            continue;
        }
        println!("on\t{driver}");
        if !contexts.contains_key(driver) {
            let context = match driver {
                PEER => peer().ok_or("no other platform is installed")?.context(),
                CHECKED => Context::with_settings(Settings {
                    check: true,
                    check_report: Some(findings.into()),
                    ..Config::DEFAULT.settings()
                }),
                STEPPED => Config::DEFAULT.context(),
                _ => driver.parse::<Config>()?.context(),
            };
            contexts.insert(driver.to_owned(), context?);
        }
        let Some(reference) = &reference else {
            reference = Some(test.job.run(&contexts[driver])?);
            continue;
        };
        let compared = if driver == STEPPED {
            let mut stepped = FileTest::parse(text)?;
            stepped.job.options += " -g -cl-opt-disable";
            stepped.check(&contexts[driver], reference)
        } else {
            test.check(&contexts[driver], reference)
        };
        if let Ok(lines) = std::fs::read_to_string(findings) {
            std::fs::remove_file(findings)?;
            let first: Finding = serde_json::from_str(lines.lines().next().unwrap_or_default())?;
            return Err(first.to_string().into());
        }
        compared?;
    }
    Ok(())
}
