"""minitest, by listening to its reporter."""

from remit.projects.runners.ruby import RubyRunner

_HOOK = r"""
RemitReport.when_defined("Minitest::CompositeReporter") do
  waiting = nil
  Minitest.singleton_class.prepend(Module.new do
    define_method(:run) do |*arguments|
      RemitReport.record("minitest") do |notes|
        waiting = notes&.push(:stopped)
        super(*arguments)
      end
    end

    %i[__run run_all_suites].each do |name| # before and since version 6
      define_method(name) do |reporter, *rest|
        notes, waiting = waiting, nil
        notes && reporter.singleton_class.prepend(Module.new do
          define_method(:record) do |test|
            owner = test.respond_to?(:klass) ? test.klass : test.class.name
            outcome = test.skipped? ? "skipped" : test.passed? ? "passed" : "failed"
            notes << [outcome, "#{owner}##{test.name.sub(/\Atest_\d{4}_/, "")}"] # specs are numbered by position
            super(test)
          end
        end)
        super(reporter, *rest).tap { notes&.delete(:stopped) } # a run fails fast by raising Interrupt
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
