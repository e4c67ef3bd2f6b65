"""What Ruby's runners share: a script that `RUBYOPT` loads into each process until a runner starts."""

import re

from remit.projects.runners.base import Launch, Runner
from remit.projects.shell import Step
from remit.projects.tree import Tree, read_text, within

# It requires nothing, because a gem that is loaded before Bundler can conflict with the project's lock file.
_PRELUDE = r"""
unless defined?(RemitReport)
  module RemitReport
    @hooks = {}
    name_of = Module.instance_method(:name)
    @trace = TracePoint.new(:class) { |point| @hooks.delete(name_of.bind(point.self).call)&.call(point.self) }
    @trace.enable

    def self.when_defined(name, &hook)
      @hooks[name] = hook
    end

    # Gives the block a list for [outcome, id] pairs, and :stopped. A run that a test starts gets nil.
    def self.record(runner)
      return yield nil if @running || !File.writable?(__dir__)
      begin
        @running, notes, options = true, [], ENV["RUBYOPT"]
        others = options.to_s.split.reject { |word| word.include?(__dir__) }
        ENV["RUBYOPT"] = others.empty? ? nil : others.join(" ")
        File.open("#{__dir__}/#{runner}-#{Time.now.to_f}-#{$$}", "wb") do |file|
          result = yield notes
          last = notes.delete(:stopped) || :finished
          lines = notes.map { |outcome, id| "#{outcome}\t#{id.b.tr("\r\n", " ")}\n" }
          file.write(lines.sort.reverse.join, last) # tests run in random order, and some share a name
          result
        end
      ensure
        @running, ENV["RUBYOPT"] = false, options
      end
    end
  end
end
"""


class RubyRunner(Runner):
    marker = r".*\.rb"
    hook: str
    library: str
    """A pattern for how a project's files name it."""

    def starts(self, step: Step, tree: Tree) -> bool:
        """Also read the project's files, which alone show what `rake` and `ruby` run."""
        if super().starts(step, tree):
            return True
        operands = step.operands("-I", "-r")
        is_default = step.program == "rake" and not operands
        if step.program not in ("rake", "ruby", "rails") or not (is_default or re.search("test|spec", str(operands))):
            return False
        tests = [path for path in tree.paths if re.fullmatch(r"(test|spec)/.*\.rb", within(step.cwd, path) or "")]
        helpers_first = sorted(tests, key=lambda path: "helper" not in path)
        paths = [*map(step.path, ("Rakefile", *operands)), *helpers_first[:4]]
        return any(re.search(self.library, read_text(tree, path)) for path in paths)

    def prepare(self, launch: Launch) -> None:
        if not re.search(r"\s", str(launch.folder)):  # RUBYOPT has no quotes
            launch.add("RUBYOPT", f"-r{launch.write(f'remit-{self.name}.rb', _PRELUDE + self.hook)}")
