"""Ruby's test-unit, by listening to its events."""

from remit.projects.runners.ruby import RubyRunner

_HOOK = r"""
RemitReport.when_defined("Test::Unit::UI::TestRunnerMediator") do |mediator|
  mediator.prepend(Module.new do
    def run(*)
      RemitReport.record("test-unit") do |notes|
        next super unless notes
        faults, finished = {}, []
        add_listener(Test::Unit::TestCase::FINISHED) { |name| finished << name }
        add_listener(Test::Unit::TestResult::FAULT) do |fault|
          faults[fault.test_name] = "failed" if Test::Unit::Failure === fault || Test::Unit::Error === fault
          faults[fault.test_name] ||= "skipped" unless fault.is_a?(Test::Unit::Notification)
        end
        planned = @suite.size
        result = super
        (finished + (faults.keys - finished)).each { |name| notes << [faults.fetch(name, "passed"), name.to_s] }
        notes << :stopped if finished.size < planned && faults.value?("failed")
        result
      end
    end
  end)
end
"""


class TestUnit(RubyRunner):
    name = "test-unit"
    commands = ("test-unit",)
    library = r"test[/-]unit|Test::Unit"
    reports = "test-unit-*"
    hook = _HOOK
