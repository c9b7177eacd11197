"""What `memprofd record` follows through threads, forks, `exec` and sandboxes, and what it says that it missed."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import harness
from recorder import ALWAYS, complaints, finish, needs_root, program

TWICE = {name: 2 * size for name, size in ALWAYS.items()}
WORK = "NAMED void Work() { sink = malloc(5000); }\n"


@pytest.mark.parametrize("case, status, more", [
    (["_exit"], 3, {}),
    (["quick_exit"], 3, {}),
    (["kill"], -signal.SIGKILL, {}),
    (["pthread_exit"], 0, {"Late": 70}),
    (["unshare"], 0, {}),
    (["exec"], 5, {**TWICE, "Late": 70}),
    (["sizes", 131_041, 100_000_000, 4 << 30, 5 << 30], 0,
     {"Sized": 100_131_041 + (9 << 30), "Large": 2_000_000, "Aligned": 409_600}),
    (["fork"], 0, {"Small": 5000, "Large": 5_000_000, "InChild": 1200, "Late": 70}),
    (["fork-in-loop"], 0, {"InChild": 900}),
    (["busy-fork"], 0, {"InChild": 3000}),
    (["busy-exit"], 0, {}),
    (["dump"], 0, {"Churn": 48}),
], ids=lambda value: value[0] if isinstance(value, list) else "")
def test_every_byte_counts_once(recorder, case, status, more):
    sizes = recorder.record(program(), *case, status=status)
    assert {name: sizes.get(name) for name in ALWAYS | more} == ALWAYS | more
    assert not list(recorder.directory.glob("*profraw*"))


def test_what_is_allocated_after_main_counts(recorder):
    assert recorder.record(program(), "return", ALLOCATE_AT_EXIT="1") == {**ALWAYS, "Late": 70}


@pytest.mark.parametrize("case, number", [("crash", signal.SIGSEGV), ("overflow", signal.SIGSEGV),
                                          ("abort", signal.SIGABRT)])
def test_a_crash_is_named_and_recorded(recorder, case, number):
    done = recorder.run(program(), case)
    line, = complaints(done.stderr)
    assert (done.returncode, recorder.sizes()) == (-number, ALWAYS) and f"crashed with {number.name}" in line
    assert recorder.get("/summary")["recording"]["ended"] == "signal"


@pytest.mark.parametrize("instrumented", [False, True])
@pytest.mark.parametrize("body, status", [
    ("Work(); syscall(SYS_exit, 0);", 0),
    ("thrd_t thread; thrd_create(&thread, (thrd_start_t)Work, 0); thrd_join(thread, 0);", 0),
    ("pthread_t thread; pthread_create(&thread, 0, Later, 0); pthread_exit(0);", 0),
    ("Work(); pthread_t thread; pthread_create(&thread, 0, Descend, 0); pthread_join(thread, 0);", -signal.SIGSEGV),
    ("static char stack[1 << 20]; clone(Child, stack + sizeof stack, SIGCHLD, 0); wait(0);", 0),
    ("if (_Fork() == 0) Child(0); wait(0);", 0),
    ("if (vfork() == 0) Work(), _exit(0);", 0),
    ("closefrom(3); if (fork() == 0) Child(0); wait(0);", 0),
], ids=["raw exit", "C11", "after main", "overflow", "clone", "_Fork", "vfork", "no descriptors"])
def test_any_thread_or_child_is_recorded(recorder, body, status, instrumented):
    app = recorder.build(f"""#include <threads.h>\n{WORK}
        int Child(void* unused) {{ Work(); exit(0); }}
        void* Later(void* unused) {{ usleep(50000); Work(); return 0; }}
        void* Descend(void* from) {{ volatile char frame[200] = {{1}}; return sink ? Descend(frame) + frame[0] : 0; }}
        int main() {{ {body} }}""", instrumented=instrumented)
    assert recorder.run(app).returncode == status
    assert (recorder.sizes()["Work"], recorder.missed()) == (5000, [])


def test_threads_that_free_each_others_blocks_leave_nothing(recorder):
    recorder.record(recorder.build("""
        enum { kThreads = 4, kRounds = 30000 };
        void* shelf[8];
        NAMED void* Make(int round) { return free(malloc(16)), realloc(calloc(1, 24), 24 + round % 64 * 16); }
        void* Swap(void* unused) {
          for (int i = 0; i < kRounds; ++i) free(__atomic_exchange_n(&shelf[i % 8], Make(i), __ATOMIC_ACQ_REL));
          return 0;
        }
        int main() {
          pthread_t threads[kThreads];
          for (int i = 0; i < kThreads; ++i) pthread_create(&threads[i], 0, Swap, 0);
          for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], 0);
          for (int i = 0; i < 8; ++i) free(shelf[i]);
        }""", "-fno-builtin"))
    made = recorder.totals()["Make"]
    assert (made["alloc_count"], made["live_count"]) == (4 * 30000 * 3, 0)
    assert made["total_size"] == 4 * sum(16 + 24 + 24 + i % 64 * 16 for i in range(30000))
    assert made["peak_size"] <= (8 + 4) * (24 + 63 * 16)


def test_the_rings_of_threads_that_have_ended_are_used_again(recorder):
    sizes = recorder.record(recorder.build(WORK + """
        void* Run(void* unused) { Work(); return 0; }
        int main() {
          pthread_t one;
          for (int i = 0; i < 17000; ++i) pthread_create(&one, 0, Run, 0), pthread_join(one, 0);
        }"""))
    assert sizes["Work"] == 17000 * 5000


def test_a_daemon_is_waited_for_and_takes_its_parents_blocks_over(recorder):
    recorder.record(recorder.build("""
        NAMED void* Kept() { return sink = malloc(1000); }
        NAMED void* Freed() { return sink = malloc(20000); }
        NAMED void Late() { free(sink = malloc(300000)); }
        int main() { Kept(); void* freed = Freed(); daemon(1, 1); usleep(1200000); Late(); free(freed); }"""))
    totals = recorder.totals()
    assert {name: (one["alloc_count"], one["peak_size"], one["live_size"]) for name, one in totals.items()} == {
        "Kept": (1, 1000, 1000), "Freed": (1, 20000, 0), "Late": (1, 300000, 0)}
    assert totals["Freed"]["byte_seconds"] >= 24000


def test_a_late_start_in_the_background_is_recorded(recorder):
    assert recorder.record("sh", "-c", '"$0" return; (sleep 0.2; "$0" return) &', program()) == TWICE


def test_a_plain_helper_that_an_instrumented_run_leaves_is_not_waited_for(recorder):
    with recorder.start("sh", "-c", '"$0" return; exec 3<&0; cat <&3 >/dev/null 2>&1 & echo ready',
                        program()) as process:
        assert process.wait(harness.TIMEOUT_SECONDS) == 0 and "left a process behind" in process.stderr.readline()
    assert recorder.sizes() == ALWAYS


@pytest.mark.parametrize("start", [
    'execve(self, words, empty);', 'clearenv(); execv(self, words);', 'clearenv(); execvp(self, words);',
    'execle(self, self, "work", NULL, empty);', 'clearenv(); execlp(self, self, "work", NULL);',
    'fexecve(open(self, O_RDONLY), words, empty);', 'setenv("LD_PRELOAD", "libm.so.6", 1); execv(self, words);',
    'posix_spawn(&(pid_t){0}, self, 0, 0, words, empty); wait(0);', 'clearenv(); system("./app work");',
    'clearenv(); pclose(popen("./app work", "r"));', 'execv("./missing", words); execvp("./bare", words);',
    'syscall(SYS_execve, self, words, environ);',
])
def test_a_program_with_an_environment_of_its_own_is_followed(recorder, start):
    recorder.build(WORK + f"""int main(int count, char** given) {{
      char *self = given[0], *words[] = {{self, "work", NULL}}, *empty[] = {{NULL}};
      if (count > 1) return Work(), 0;
      {start}
    }}""")
    (recorder.directory / "bare").write_text("./app work\n")
    (recorder.directory / "bare").chmod(0o755)
    assert recorder.record("./app")["Work"] == 5000


def test_a_sandbox_that_forbids_all_else_is_not_disturbed(recorder):
    assert recorder.record(recorder.build("""#include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
        NAMED void Work() { for (int i = 0; i < 100000; ++i) free(sink = malloc(10)); }
        int main() {
          struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(brk), ALLOW(getrandom),
                                        ALLOW(futex), ALLOW(exit_group), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
          struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
          if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 2;
          Work();
        }""")) == {"Work": 1_000_000}


@needs_root
def test_a_server_may_give_up_root_and_has_no_other_thread(recorder):
    with recorder.start(program(), "locked-in") as process:
        server = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0]
        assert "Threads:\t1\n" in Path(f"/proc/{server}/status").read_text()
        process.terminate()
        assert complaints(finish(process)[1]) == [] and recorder.sizes() == {**ALWAYS, "Late": 70}


@needs_root
@pytest.mark.parametrize("wrapper", [["unshare", "--pid", "--fork", "--mount-proc"], ["unshare", "--net"],
                                     ["unshare", "--user", "--map-root-user"]], ids=str)
def test_other_namespaces_are_followed(recorder, wrapper):
    if subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("this system gives no such namespace")
    assert recorder.record(*wrapper, program(), "fork")["Large"] == 5_000_000


def test_a_program_that_is_deleted_or_overwritten_keeps_its_names(recorder):
    recorder.build("NAMED void First() { sink = malloc(10); } int main() { First(); }", name="first")
    recorder.build("NAMED void Second() { sink = malloc(200); } int main() { Second(); }", name="second")
    sizes = recorder.record("sh", "-c", "cp first app; ./app; cp second app; ./app; rm app first second")
    assert sizes == {"First": 10, "Second": 200}


def test_a_helper_with_addresssanitizer_runs_and_is_recorded(recorder):
    recorder.build(WORK + "int main() { Work(); }", "-fsanitize=address")
    assert recorder.record("sh", "-c", "./app", ASAN_OPTIONS="detect_leaks=0")["Work"] == 5000


@pytest.mark.parametrize("kind, words", [("static", "statically linked"), ("allocator", "malloc of its own"),
                                         ("namespace", "dlmopen"), ("address space", "lack of address space")])
def test_what_cannot_be_seen_comes_with_every_answer_and_no_budget_passes(recorder, kind, words):
    recorder.build({
        "static": "int main() {}",
        "allocator": """char heap[1 << 20], *next = heap;
                        void* malloc(size_t size) { return (next += (size + 15) & -16) - ((size + 15) & -16); }
                        void free(void* block) {} int main() {}""",
        "namespace": 'int main() { return !dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW); }',
        "address space": """#include <sys/resource.h>
                            pthread_barrier_t start;
                            void* Run(void* unused) { pthread_barrier_wait(&start); return sink = malloc(10); }
                            int main() {
                              pthread_t thread;
                              pthread_barrier_init(&start, 0, 2), pthread_create(&thread, 0, Run, 0);
                              setrlimit(RLIMIT_AS, &(struct rlimit){1, 1});
                              pthread_barrier_wait(&start), pthread_join(thread, 0);
                            }"""}[kind], *(["-static"] if kind == "static" else []))
    done = recorder.run("sh", "-c", "./app; exit $?")
    line, = recorder.missed()
    assert done.returncode == 0 and words in line and line in done.stderr
    for target in ("/summary", "/top", "/records", "/flame", "/findings"):
        assert any(line in warning for warning in recorder.get(target)["warnings"]), target
    (recorder.directory / "budgets.toml").write_text("[[budget]]\nmax = '1GiB'\n")
    refusal = harness.run("budget", "budgets.toml", recorder.profile, cwd=recorder.directory)
    assert (refusal.returncode, refusal.stdout) == (1, "") and "cannot pass" in refusal.stderr


def test_a_lack_of_memory_stops_the_recording_and_not_the_program(recorder):
    app = recorder.build("""#include <sys/resource.h>
        NAMED void Hoard() { for (int i = 0; i < 3000000; ++i) sink = malloc(8); }
        int main() {
          unsigned long pages;
          char path[64];
          sprintf(path, "/proc/%d/statm", getppid());
          fscanf(fopen(path, "r"), "%lu", &pages);
          prlimit(getppid(), RLIMIT_AS, &(struct rlimit){pages * 4096 + (8 << 20), RLIM_INFINITY}, 0);
          Hoard();
          puts("done");
        }""")
    if b"__asan_init" in harness.MEMPROFD.read_bytes():
        pytest.skip("AddressSanitizer ends a process whose memory runs out")
    done = recorder.run(app)
    assert (done.returncode, done.stdout) == (0, "done\n") and "memory ran out" in recorder.missed()[0]
    assert 0 < recorder.totals()["Hoard"]["live_count"] < 3_000_000


def test_a_small_address_space_or_file_size_will_do(recorder):
    app = recorder.build(WORK + "int main() { if (fork() != 0) wait(0); Work(); }")
    assert recorder.record(shutil.which("prlimit"), f"--as={32 << 20}", "--fsize=0", app)["Work"] == 10000
