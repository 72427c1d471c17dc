//! Silencing the messages of panics that a command expects and catches.

/// Keeps panics that are expected, and caught, off the terminal until it is dropped.
pub(crate) struct QuietPanics(Option<Box<dyn Fn(&std::panic::PanicHookInfo) + Send + Sync>>);

impl QuietPanics {
    pub(crate) fn new() -> Self {
        let hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|_| {}));
        Self(Some(hook))
    }
}

impl Drop for QuietPanics {
    fn drop(&mut self) {
        if let Some(hook) = self.0.take().filter(|_| !std::thread::panicking()) {
            std::panic::set_hook(hook);
        }
    }
}
