from harness import toolchains as scenes
from harness.parts import need


def test_weakened_test_does_not_land_and_a_fix_does(scene):
    need("bats")
    test = '@test "quantities" {\n  [ "$(bin/total 5 3)" = 15 ]\n}\n'
    scene.use_repo({"bin/total": "#!/bin/sh\necho $(($1 + $2))\n", "test/total.bats": test})

    assert scenes.only_the_fix_lands(scene, "bin/total", "test/total.bats")["mandate"]["checks"] == ["bats test"]
