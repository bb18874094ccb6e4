//! Runs a command on a pseudo-terminal, as a person would.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use portable_pty::{Child, CommandBuilder, PtySize};

use super::{BINARY, Output, Sandbox, wait_until};

pub struct Session {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    screen: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Sandbox {
    pub fn in_terminal(&self, line: &str) -> Session {
        self.shell_in_terminal(&format!("exec '{BINARY}' {line}"))
    }

    pub fn shell_in_terminal(&self, line: &str) -> Session {
        let terminal = portable_pty::native_pty_system()
            .openpty(PtySize { rows: 50, cols: 120, ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::new("/bin/sh");
        command.args(["-c", line]);
        command.cwd(self.path(""));
        command.env_clear();
        self.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = terminal.slave.spawn_command(command).unwrap();
        drop(terminal.slave);
        let (screen, mut output) =
            (Arc::new(Mutex::new(Vec::new())), terminal.master.try_clone_reader().unwrap());
        let shared = screen.clone();
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                shared.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Session { child, keyboard: terminal.master.take_writer().unwrap(), screen, reader }
    }
}

impl Session {
    pub fn screen(&self) -> String {
        console::strip_ansi_codes(&String::from_utf8_lossy(&self.screen.lock().unwrap()))
            .replace('\r', "")
    }

    #[track_caller]
    pub fn wait_for(self, text: &str) -> Self {
        wait_until(text, || self.reader.is_finished() || self.screen().contains(text));
        assert!(self.screen().contains(text), "no {text:?} in:\n{}", self.screen());
        self
    }

    pub fn press(mut self, keys: &str) -> Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Answers the consent question, and waits for the end.
    #[track_caller]
    pub fn answer(self, word: &str) -> Output {
        self.wait_for("anything else to stop").press(&format!("{word}\n")).finish()
    }

    pub fn finish(mut self) -> Output {
        wait_until("the command to end", || self.reader.is_finished());
        let code = self.child.wait().unwrap().exit_code() as i32;
        Output { code: Some(code), stdout: self.screen(), stderr: String::new() }
    }
}
