//! The `flashpot` command.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod cli;

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::keep_freed_memory();
    cli::main()
}
