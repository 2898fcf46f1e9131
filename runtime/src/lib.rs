//! Internal to Heddle: contexts, queues, memory and the scheduler.
