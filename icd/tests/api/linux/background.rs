//! The thread that compiles better code while launches go on.

use super::{await_sleep, in_fork, thread_statuses};
use crate::client::*;

/// Launches a kernel of its own until the background has been asked for something, and gives
/// a function that launches it again.
fn heat_up(client: Client) -> impl Fn() {
    let kernel = client.kernel(SLOW);
    let expected = client.run(kernel, &[1; 64]);
    let launch = move || assert_eq!(client.run(kernel, &[1; 64]), expected);
    eventually(|| {
        launch();
        !thread_statuses("compiler").is_empty()
    });
    launch
}

/// That of each thread of this name.
fn niceness(name: &str) -> Vec<i32> {
    let id =
        |status: &String| status.lines().find_map(|it| it.strip_prefix("Pid:\t")?.parse().ok());
    let of = |id| unsafe { libc::getpriority(libc::PRIO_PROCESS, id) };
    thread_statuses(name).iter().filter_map(id).map(of).collect()
}

#[test]
fn it_alone_has_a_low_priority_and_it_sleeps_when_idle() {
    isolated(&[], || {
        let launch = heat_up(Client::new());
        (0..20).for_each(|_| launch());
        await_sleep();
        let own = unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) };
        let lower = (own + 5).min(19);
        assert_eq!(niceness("compiler"), [lower]);
        assert!(lower == own || niceness("").iter().filter(|&&it| it != own).count() == 1);
    });
}

#[test]
fn the_process_can_exit_while_it_compiles() {
    for _ in 0..5 {
        isolated(&[], || _ = heat_up(Client::new()));
    }
}

#[test]
fn a_forked_child_gets_one_of_its_own() {
    isolated(&[], || {
        let client = Client::new();
        let launch = heat_up(client);
        for _ in 0..5 {
            in_fork(|| {
                (0..10).for_each(|_| launch());
                heat_up(client)();
                await_sleep();
            });
            launch();
        }
    });
}
