fn main() -> std::process::ExitCode {
    lagbook::main()
}
