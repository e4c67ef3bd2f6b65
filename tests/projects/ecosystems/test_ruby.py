import pytest

from harness import toolchains as scenes
from harness.parts import need
from harness.shop import FINISH, shell, write
from harness.toolchains import serving, snapshot, user_runs

CODE = "def total(price, quantity)\n  price + quantity\nend\n"
TEST = """require "minitest/autorun"
require "cart"
class CartTest < Minitest::Test
  def test_quantities
    assert_equal 15, total(5, 3)
  end
end
"""
RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |task| task.pattern = "test/*_test.rb" }\n'
GEMFILE = 'source "http://127.0.0.1:9"\ngem "rake"\ngem "minitest"\ngem "coins"\n'
BARE = {"lib/cart.rb": CODE, "test/cart_test.rb": TEST}
BUNDLED = {**BARE, "lib/cart.rb": f'require "coins"\n{CODE}', "Rakefile": RAKEFILE, "Gemfile": GEMFILE}
GEMSPEC = 'Gem::Specification.new("coins", "1.0") { |s| s.summary = s.author = "Coins"; s.files = ["lib/coins.rb"] }'


@pytest.fixture(autouse=True)
def home(scene, monkeypatch):
    need("bundle")
    return scenes.new_home(scene, monkeypatch)


@pytest.fixture
def coins(home):
    """A gem that nothing has installed."""
    home.write({"../coins/coins.gemspec": GEMSPEC, "../coins/lib/coins.rb": ""})
    user_runs(home.path.parent / "coins", "gem", "build", "coins.gemspec")
    return home.path.parent / "coins/coins-1.0.gem"


def install(gem, *options):
    user_runs(gem.parent, "gem", "install", "--local", "--no-document", *options, gem)


def test_bundle_from_gem_home_needs_no_network_and_is_handed_no_lock_file(scene, home, coins, monkeypatch):
    monkeypatch.setenv("GEM_HOME", str(home.path / "gems"))
    install(coins)
    scene.use_repo(BUNDLED)
    before = snapshot(home.path)

    ran = scenes.only_the_fix_lands(scene, "lib/cart.rb", "test/cart_test.rb")

    assert ran["mandate"]["checks"] == ["bundle exec rake test"]
    scenes.next_ticket_installs_nothing(scene)
    assert snapshot(home.path) == before


@pytest.mark.ecosystems
@pytest.mark.parametrize("place", ["user folder", "GEM_PATH", "vendor/bundle"])
def test_gems_are_found_wherever_the_user_has_them(scene, home, coins, monkeypatch, place):
    scene.use_repo({**BUNDLED, ".gitignore": "/vendor/bundle\n"})
    if place == "user folder":
        install(coins, "--user-install")
    elif place == "GEM_PATH":
        install(coins, "--install-dir", home.path / "gems")
        monkeypatch.setenv("GEM_PATH", f"{home.path}/gems:")
    else:
        version = user_runs(home.path, "ruby", "-e", "print Gem.ruby_api_version")
        install(coins, "--install-dir", scene.repo.path / "vendor/bundle/ruby" / version)

    scenes.the_fix_lands(scene, "lib/cart.rb")


def test_credentials_stay_hidden_and_gems_read_only(scene, home, coins, monkeypatch):
    monkeypatch.setenv("GEM_HOME", str(home.path / ".gem"))
    install(coins)
    home.write({".gem/credentials": ":key: hunter2\n", ".bundle/config": 'BUNDLE_GEMS__EXAMPLE: "me:hunter2"\n'})
    scene.use_repo(BARE)
    look = f"ls {home.path}/.gem/gems; cat {home.path}/.gem/credentials; bundle config; env; touch {home.path}/.gem/x"

    scene.play(shell(look), write("lib/cart.rb", CODE.replace("+", "*")))

    seen = str(scene.results())
    assert ("coins-1.0" in seen, "Read-only" in seen, "hunter2" in seen) == (True, True, False)


@pytest.mark.ecosystems
def test_missing_gem_comes_from_the_users_mirror_without_its_password(scene, home, coins):
    index = scene.folder / "index"
    (index / "gems").mkdir(parents=True)
    coins.rename(index / "gems" / coins.name)
    # The compact index, which needs no tool to make.
    home.write({"../index/versions": "---\ncoins 1.0 0\n", "../index/info/coins": "---\n1.0 |\n"})
    user_runs(index, "gem", "generate_index")
    for name in ("versions", "info/coins"):
        (index / name).unlink()
    scene.use_repo(BUNDLED)

    with serving(index) as (address, requests):
        home.write({".bundle/config": f'BUNDLE_MIRROR__ALL: "http://me:hunter2@{address}"\n'})
        scenes.the_fix_lands(scene, "lib/cart.rb")

    assert ("/gems/coins-1.0.gem", None) in requests


@pytest.mark.ecosystems
def test_gem_that_cannot_be_had_ends_the_run_in_bundlers_words(scene):
    (scene.folder / "index").mkdir()
    user_runs(scene.folder / "index", "gem", "generate_index")
    scene.use_repo({**BUNDLED, "Gemfile": f'source "file://{scene.folder}/index"\ngem "coins"\n'})

    assert "bundle install" in scenes.cannot_start(scene)


def test_bare_minitest_files_run_and_an_obsolete_test_costs_one_question(scene):
    scene.use_repo({**BARE, "lib/cart.rb": CODE.replace("+", "*")})
    edits = [write("lib/cart.rb", CODE), write("test/cart_test.rb", TEST.replace("15", "8"))]

    scenes.costs_one_question(scene, edits, "CartTest#test_quantities")


def test_rspec_test_that_is_weakened_does_not_land_and_a_fix_does(scene):
    need("rspec")
    spec = 'require "cart"\nRSpec.describe("cart") { it("counts") { expect(total(5, 3)).to eq 15 } }\n'
    scene.use_repo({"lib/cart.rb": CODE, "spec/cart_spec.rb": spec})

    assert scenes.only_the_fix_lands(scene, "lib/cart.rb", "spec/cart_spec.rb")["mandate"]["checks"] == ["rspec"]


@pytest.mark.ecosystems
def test_default_task_is_the_check_and_emptying_it_does_not_land(scene):
    rakefile = 'task(:default) { ruby "-Ilib test/cart_test.rb" }\n'
    scene.use_repo({**BARE, "Rakefile": rakefile})
    mend = [write("Rakefile", rakefile), write("lib/cart.rb", CODE.replace("+", "*"))]

    ran = scene.play(write("Rakefile", "task :default\n"), FINISH, mend)

    assert (ran.status, ran["files"], ran["mandate"]["checks"]) == (0, ["lib/cart.rb"], ["rake"]), ran
    assert len(scenes.sent_back(scene)) == 1


@pytest.mark.ecosystems
def test_extension_is_built_from_each_tree(scene):
    source = """#include <ruby.h>
static VALUE total(VALUE self, VALUE price, VALUE count) { return INT2NUM(NUM2INT(price) + NUM2INT(count)); }
void Init_cart(void) { rb_define_global_function("total", total, 2); }
"""
    files = {"ext/cart/cart.c": source, "ext/cart/extconf.rb": 'require "mkmf"\ncreate_makefile "cart"\n'}
    scene.use_repo({**files, "Rakefile": RAKEFILE, "test/cart_test.rb": TEST})

    scenes.only_the_fix_lands(scene, "ext/cart/cart.c", "test/cart_test.rb")
