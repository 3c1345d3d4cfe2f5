"""The memory that a thread keeps between derivatives, as a global allocator sees it."""

from project import FIXTURES, ProjectTest


class Memory(ProjectTest):
    def test_a_repeated_call_allocates_nothing_and_all_can_be_released(self) -> None:
        self.package({"src/main.rs": (FIXTURES / "kept_memory.rs").read_text()})
        for profile in ("dev", "release"):
            lines = self.cargo("run", "--profile", profile).stdout.splitlines()
            kept, allocated_again, left = zip(*(map(int, it.split()) for it in lines), strict=True)
            self.assertGreater(min(kept), 400_000, profile)
            self.assertEqual(allocated_again, (0, 0, 0), profile)
            self.assertEqual(left, (0, 0, 0), profile)
