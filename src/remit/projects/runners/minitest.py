"""minitest, by listening to its reporter."""

from remit.projects.runners.ruby import RubyRunner

_HOOK = r"""
RemitReport.when_defined("Minitest::CompositeReporter") do
  Minitest.singleton_class.prepend(Module.new do
    %i[__run run_all_suites].each do |name| # before and since version 6
      define_method(name) do |reporter, *rest|
        RemitReport.record("minitest") do |notes|
          notes && reporter.singleton_class.prepend(Module.new do
            define_method(:record) do |test|
              owner = test.respond_to?(:klass) ? test.klass : test.class.name
              outcome = test.skipped? ? "skipped" : test.passed? ? "passed" : "failed"
              notes << [outcome, "#{owner}##{test.name.sub(/\Atest_\d{4}_/, "")}"] # specs are numbered by position
              super(test)
            end
          end)
          super(reporter, *rest)
        end
      end
    end
  end)
end
"""


class Minitest(RubyRunner):
    name = "minitest"
    commands = ("minitest",)
    library = r"(?i)minitest|rails/test_help"
    reports = "minitest-*"
    hook = _HOOK
