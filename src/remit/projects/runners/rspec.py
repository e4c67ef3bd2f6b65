"""RSpec, by asking its reporter, whatever the formatter."""

from remit.projects.runners.ruby import RubyRunner
from remit.projects.shell import Step
from remit.projects.splice import Settings

_HOOK = r"""
RemitReport.when_defined("RSpec::Core::Reporter") do |reporter|
  reporter.prepend(Module.new do
    def report(*)
      RemitReport.record("rspec") do |notes|
        result = super
        next result unless notes
        examples.each do |example|
          # An example with no description gets one from its line number, or from the values that it saw.
          is_named = example.metadata[:description_args].any?
          name = is_named ? example.full_description : "#{example.example_group.metadata[:full_description]} (unnamed)"
          outcome = { passed: "passed", pending: "skipped" }.fetch(example.execution_result.status, "failed")
          notes << [outcome, "#{example.metadata[:rerun_file_path].to_s.delete_prefix("./")} > #{name}"]
        end
        notes << ["failed", "errors outside of examples"] if RSpec.world.non_example_failure
        notes << :stopped if RSpec.world.non_example_failure || RSpec.world.wants_to_quit
        result
      end
    end
  end)
end
"""


class Rspec(RubyRunner):
    name = "RSpec"
    commands = ("rspec",)
    wrappers = commands  # Bundler's binstub
    library = r"(?i)rspec"
    settings = Settings(".rspec .rspec-local")
    narrows_to = r".*_spec\.rb"
    reports = "rspec-*"
    hook = _HOOK

    def select(self, step: Step, tests: list[str]) -> list[str]:
        return super().select(step, tests) if step.program == "rspec" else []
