WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef
AM_CPPFLAGS = -I$(srcdir)/src -D_GNU_SOURCE -DXXH_INLINE_ALL '-DPKGLIBDIR="$(pkglibdir)"' \
	$(DEPS_CFLAGS) $(XXHASH_CFLAGS)
AM_CFLAGS = -std=c11 $(WARNINGS) $(WERROR) $(OPTION_CFLAGS) $(SANITIZER_FLAGS)
ARFLAGS = cr
LDADD = libdnnlens.a $(DEPS_LIBS)

# The program

bin_PROGRAMS = dnnlens
dnnlens_SOURCES = \
	src/cli/cmd_calibrate.c \
	src/cli/cmd_compare.c \
	src/cli/cmd_diff.c \
	src/cli/cmd_doctor.c \
	src/cli/cmd_export.c \
	src/cli/cmd_layers.c \
	src/cli/cmd_model.c \
	src/cli/cmd_ops.c \
	src/cli/cmd_predict.c \
	src/cli/cmd_replay.c \
	src/cli/cmd_run.c \
	src/cli/cmd_summary.c \
	src/cli/cmd_tune.c \
	src/cli/cmd_wall.c \
	src/cli/commands.c src/cli/commands.h \
	src/cli/console.c src/cli/console.h \
	src/cli/help.c src/cli/help.h \
	src/cli/invocation.c src/cli/invocation.h \
	src/cli/live.c src/cli/live.h \
	src/cli/machines.c src/cli/machines.h \
	src/cli/main.c \
	src/cli/option_table.c \
	src/cli/options.c src/cli/options.h \
	src/cli/output.c src/cli/output.h \
	src/cli/rounds.c src/cli/rounds.h \
	src/cli/runs.c src/cli/runs.h \
	src/cli/session.c src/cli/session.h \
	src/cli/settings.c src/cli/settings.h \
	src/cli/signals.c src/cli/signals.h \
	src/cli/trial.c src/cli/trial.h \
	src/cli/turns.c src/cli/turns.h

noinst_LIBRARIES = libdnnlens.a
libdnnlens_a_SOURCES = \
	src/analysis/compare/comparison.c src/analysis/compare/comparison.h \
	src/analysis/contents/config.c src/analysis/contents/config.h \
	src/analysis/contents/contents.c src/analysis/contents/contents.h \
	src/analysis/contents/hidden.c src/analysis/contents/hidden.h \
	src/analysis/diff/causes.c src/analysis/diff/causes.h \
	src/analysis/diff/diff.c src/analysis/diff/diff.h \
	src/analysis/diff/pairing.c src/analysis/diff/pairing.h \
	src/analysis/diff/pool.c src/analysis/diff/pool.h \
	src/analysis/diff/saved_report.c src/analysis/diff/saved_report.h \
	src/analysis/diff/snapshot.c src/analysis/diff/snapshot.h \
	src/analysis/diff/unlogged.c src/analysis/diff/unlogged.h \
	src/analysis/diff/verdict.c src/analysis/diff/verdict.h \
	src/analysis/differences.c src/analysis/differences.h \
	src/analysis/losses.c src/analysis/losses.h \
	src/analysis/op_rows.c src/analysis/op_rows.h \
	src/analysis/predict/forecast.c src/analysis/predict/forecast.h \
	src/analysis/predict/pointwise.c src/analysis/predict/pointwise.h \
	src/analysis/predict/prediction.c src/analysis/predict/prediction.h \
	src/analysis/replay.c src/analysis/replay.h \
	src/analysis/slow_pass.c src/analysis/slow_pass.h \
	src/analysis/usage.c src/analysis/usage.h \
	src/analysis/wall.c src/analysis/wall.h \
	src/analysis/workers.c src/analysis/workers.h \
	src/base/alloc.c src/base/alloc.h \
	src/base/arena.c src/base/arena.h \
	src/base/array.c src/base/array.h \
	src/base/clock.h \
	src/base/conveyor.c src/base/conveyor.h \
	src/base/descriptors.c src/base/descriptors.h \
	src/base/error.c src/base/error.h \
	src/base/installed.c src/base/installed.h \
	src/base/interner.c src/base/interner.h \
	src/base/regex.c src/base/regex.h \
	src/base/regression.c src/base/regression.h \
	src/base/sketch.c src/base/sketch.h \
	src/base/slice.c src/base/slice.h \
	src/base/spool.c src/base/spool.h \
	src/base/spread.c src/base/spread.h \
	src/base/stats.c src/base/stats.h \
	src/base/temporary.c src/base/temporary.h \
	src/base/text.c src/base/text.h \
	src/base/units.c src/base/units.h \
	src/doctor/causes.c src/doctor/causes.h \
	src/doctor/checks.h \
	src/doctor/coverage.c \
	src/doctor/doctor.c src/doctor/doctor.h \
	src/doctor/exam.c src/doctor/exam.h \
	src/doctor/hardware.c \
	src/doctor/kernels.c \
	src/doctor/layouts.c \
	src/doctor/messages.c \
	src/doctor/missing.c \
	src/doctor/rules.c \
	src/doctor/sampled.c \
	src/doctor/slow.c \
	src/doctor/startup.c \
	src/doctor/thresholds.h \
	src/doctor/workers.c \
	src/infer/align.c src/infer/align.h \
	src/infer/anatomy.c src/infer/anatomy.h \
	src/infer/depth.c src/infer/depth.h \
	src/infer/emit.c src/infer/emit.h \
	src/infer/experts.c src/infer/experts.h \
	src/infer/finders.h \
	src/infer/follower.c src/infer/follower.h \
	src/infer/infer.c \
	src/infer/layers.c src/infer/layers.h \
	src/infer/learn.c src/infer/learn.h \
	src/infer/outline.h \
	src/infer/plan.c src/infer/plan.h \
	src/infer/repeats.c src/infer/repeats.h \
	src/infer/reported.c \
	src/infer/roles.c src/infer/roles.h \
	src/infer/rotation.c src/infer/rotation.h \
	src/infer/rules.c src/infer/rules.h \
	src/infer/segments.c src/infer/segments.h \
	src/infer/signatures.c src/infer/signatures.h \
	src/infer/step.h \
	src/infer/step_reader.c src/infer/step_reader.h \
	src/input/document.c src/input/document.h \
	src/input/follow.c src/input/follow.h \
	src/input/gzip.c src/input/gzip.h \
	src/input/reader.c src/input/reader.h \
	src/input/utf16.c src/input/utf16.h \
	src/model/accelerator.c \
	src/model/calibrate/calibrate.c src/model/calibrate/calibrate.h \
	src/model/calibrate/host.c src/model/calibrate/host.h \
	src/model/calibrate/kernels.h \
	src/model/calibrate/kernels_avx2.c \
	src/model/calibrate/kernels_avx512.c \
	src/model/calibrate/kernels_body.h \
	src/model/calibrate/kernels_narrow.c \
	src/model/calibrate/kernels_neon.c \
	src/model/calibrate/kernels_portable.c \
	src/model/calibrate/library_rates.c src/model/calibrate/library_rates.h \
	src/model/calibrate/team.c src/model/calibrate/team.h \
	src/model/cost.c src/model/cost.h \
	src/model/estimate.h \
	src/model/fit.c src/model/fit.h \
	src/model/machine.c src/model/machine.h \
	src/model/machine_file.c src/model/machine_file.h \
	src/model/models.c src/model/models.h \
	src/model/presets.c src/model/presets.h \
	src/model/rates.c src/model/rates.h \
	src/model/roofline.c \
	src/model/synthetic.c src/model/synthetic.h \
	src/model/tiling.c src/model/tiling.h \
	src/model/variant.c src/model/variant.h \
	src/parse/attrs.c src/parse/attrs.h \
	src/parse/catalog.c src/parse/catalog.h \
	src/parse/chatter.c src/parse/chatter.h \
	src/parse/dialect.c src/parse/dialect.h \
	src/parse/extras.c src/parse/extras.h \
	src/parse/foreign.c src/parse/foreign.h \
	src/parse/forms.c src/parse/forms.h \
	src/parse/framework.c src/parse/framework.h \
	src/parse/function.c src/parse/function.h \
	src/parse/isa.c src/parse/isa.h \
	src/parse/mkl.c src/parse/mkl.h \
	src/parse/mkl_routine.c \
	src/parse/number.c src/parse/number.h \
	src/parse/onednn.c \
	src/parse/onednn_timed.c src/parse/onednn_timed.h \
	src/parse/op.c src/parse/op.h \
	src/parse/op_record.c \
	src/parse/parser.c src/parse/parser.h \
	src/parse/paste.c src/parse/paste.h \
	src/parse/problem.c src/parse/problem.h \
	src/parse/readers.h \
	src/parse/reading.h \
	src/parse/record.h \
	src/parse/run_record.c src/parse/run_record.h \
	src/parse/scanner.c src/parse/scanner.h \
	src/parse/sizes.c src/parse/sizes.h \
	src/parse/spec.c src/parse/spec.h \
	src/parse/spec_attributes.c \
	src/parse/stencils.c src/parse/stencils.h \
	src/parse/tensors.c src/parse/tensors.h \
	src/parse/traits.c src/parse/traits.h \
	src/parse/zendnn.c \
	src/profile/batches.c src/profile/batches.h \
	src/profile/bins.c src/profile/bins.h \
	src/profile/generation.c src/profile/generation.h \
	src/profile/groups.c src/profile/groups.h \
	src/profile/keys.c src/profile/keys.h \
	src/profile/latency.c src/profile/latency.h \
	src/profile/overlap.c src/profile/overlap.h \
	src/profile/pacing.c src/profile/pacing.h \
	src/profile/pass.h \
	src/profile/passes.c src/profile/passes.h \
	src/profile/pattern.c src/profile/pattern.h \
	src/profile/profile.c src/profile/profile.h \
	src/profile/reorders.c src/profile/reorders.h \
	src/profile/startup.c \
	src/profile/structure.c src/profile/structure.h \
	src/profile/tree.c src/profile/tree.h \
	src/profile/walk.c src/profile/walk.h \
	src/profile/walk_ahead.c \
	src/record/activity.c src/record/activity.h \
	src/record/backlog.c src/record/backlog.h \
	src/record/callers.c src/record/callers.h \
	src/record/cpus.c src/record/cpus.h \
	src/record/events.c src/record/events.h \
	src/record/inbox.c src/record/inbox.h \
	src/record/inductor.c src/record/inductor.h \
	src/record/memory.h \
	src/record/pause.c src/record/pause.h \
	src/record/payload.c src/record/payload.h \
	src/record/perf_map.c src/record/perf_map.h \
	src/record/place.c src/record/place.h \
	src/record/program.c src/record/program.h \
	src/record/python.c src/record/python.h \
	src/record/recorder.c src/record/recorder.h \
	src/record/relay.c src/record/relay.h \
	src/record/sampler.c src/record/sampler.h \
	src/record/symbol_table.c src/record/symbol_table.h \
	src/record/symbols.c src/record/symbols.h \
	src/record/terminal.c src/record/terminal.h \
	src/record/transcript.c src/record/transcript.h \
	src/record/unwinder.c src/record/unwinder.h \
	src/record/witness.c src/record/witness.h \
	src/replay/changes.c src/replay/changes.h \
	src/replay/protocol.h \
	src/replay/replayer.c src/replay/replayer.h \
	src/report/compare.c src/report/compare.h \
	src/report/diff.c src/report/diff.h \
	src/report/diff_text.c src/report/diff_text.h \
	src/report/export/benchdnn.c \
	src/report/export/benchdnn_attrs.c \
	src/report/export/benchdnn_case.c src/report/export/benchdnn_case.h \
	src/report/export/formats.h \
	src/report/export/fragments.c src/report/export/fragments.h \
	src/report/export/html.c src/report/export/html.h \
	src/report/export/html_data.c src/report/export/html_data.h \
	src/report/export/html_drawings.c \
	src/report/export/jsonl.c \
	src/report/export/perfetto.c \
	src/report/findings.c src/report/findings.h \
	src/report/forecast.c \
	src/report/json.c src/report/json.h \
	src/report/layer_tables.c src/report/layer_tables.h \
	src/report/layers.c src/report/layers.h \
	src/report/layers_json.c src/report/layers_json.h \
	src/report/machine.c src/report/machine.h \
	src/report/model.c src/report/model.h \
	src/report/modules.c src/report/modules.h \
	src/report/ops.c src/report/ops.h \
	src/report/overview.c src/report/overview.h \
	src/report/page.c src/report/page.h \
	src/report/predict.c src/report/predict.h \
	src/report/replay.c src/report/replay.h \
	src/report/rows.c src/report/rows.h \
	src/report/samples.c src/report/samples.h \
	src/report/saved.c \
	src/report/slow_pass.c \
	src/report/structure_text.c src/report/structure_text.h \
	src/report/summary.c src/report/summary.h \
	src/report/table.c src/report/table.h \
	src/report/terminal_table.c \
	src/report/tune.c \
	src/report/wall.c src/report/wall.h \
	src/report/web/assets.h \
	src/report/workers.c src/report/workers.h \
	src/trace/builder.c src/trace/builder.h \
	src/trace/coverage.c src/trace/coverage.h \
	src/trace/critical_path.c src/trace/critical_path.h \
	src/trace/events.c src/trace/events.h \
	src/trace/intake.c src/trace/intake.h \
	src/trace/line_tags.c src/trace/line_tags.h \
	src/trace/nesting.c src/trace/nesting.h \
	src/trace/recording.c src/trace/recording.h \
	src/trace/remarks.c src/trace/remarks.h \
	src/trace/roster.c src/trace/roster.h \
	src/trace/samples.c src/trace/samples.h \
	src/trace/span_times.c src/trace/span_times.h \
	src/trace/spans.c src/trace/spans.h \
	src/trace/timeline.c src/trace/timeline.h \
	src/trace/trace.c src/trace/trace.h \
	src/trace/window.h

EMBEDDED_FILES = \
	src/report/web/page.html \
	src/report/web/style.css \
	src/report/web/widgets.js \
	src/report/web/tables.js \
	src/report/web/charts.js \
	src/report/web/timeline.js \
	src/report/web/pattern.js \
	src/report/web/roofline.js \
	src/report/web/report.js \
	src/report/web/diff.js \
	src/record/dnnlens_models.py src/record/dnnlens_products.py \
	src/record/dnnlens_spans.py src/record/sitecustomize.py
nodist_libdnnlens_a_SOURCES = assets.c
CLEANFILES = assets.c

assets.c: src/embed.sh $(EMBEDDED_FILES)
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) src/embed.sh $(EMBEDDED_FILES)) >$@.new && mv $@.new $@

# The library that `run` preloads. It is a program to Automake, which spares us libtool. It goes into
# programs that have no sanitizer, so it has none.

preloaddir = $(pkglibdir)
preload_PROGRAMS = libdnnlens-preload.so dnnlens-replay
libdnnlens_preload_so_SOURCES = \
	src/record/preload/binding.c \
	src/record/preload/blas.c src/record/preload/blas.h \
	src/record/preload/channel.h \
	src/record/preload/exec.c \
	src/record/preload/mkl.c \
	src/record/preload/preload.h \
	src/record/preload/printing.c \
	src/record/preload/sender.c \
	src/record/preload/threads.c \
	src/record/preload/weak.c
libdnnlens_preload_so_CFLAGS = -std=c11 $(WARNINGS) $(WERROR) -fPIC -fvisibility=hidden
libdnnlens_preload_so_LDFLAGS = -shared -Wl,--as-needed,-z,nodelete,-z,now,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/src/record/preload/versions.map
libdnnlens_preload_so_LDADD =

# The process in which `replay` and `calibrate` load oneDNN

dnnlens_replay_SOURCES = \
	src/replay/worker/blas.c src/replay/worker/blas.h \
	src/replay/worker/library.c src/replay/worker/library.h \
	src/replay/worker/main.c \
	src/replay/worker/primitive.c src/replay/worker/primitive.h \
	src/replay/worker/primitive_attributes.c \
	src/replay/worker/timing.c src/replay/worker/timing.h
dnnlens_replay_LDADD = libdnnlens.a

# Samples

if HAVE_DNNL
noinst_PROGRAMS = samples/encoder samples/sweep
samples_encoder_SOURCES = samples/encoder.c samples/workbench.c samples/workbench.h
samples_sweep_SOURCES = samples/sweep.c samples/workbench.c samples/workbench.h
samples_encoder_CPPFLAGS = $(DNNL_CFLAGS)
samples_sweep_CPPFLAGS = $(DNNL_CFLAGS)
samples_encoder_LDADD = $(DNNL_LIBS)
samples_sweep_LDADD = $(DNNL_LIBS)
endif

# Fuzz targets: see tests/fuzz/run.sh

EXTRA_PROGRAMS = tests/fuzz-log tests/fuzz-machine tests/fuzz-saved-report
FUZZ_SHARED = tests/fuzz/exercise.c tests/fuzz/exercise.h
tests_fuzz_log_SOURCES = tests/fuzz/log.c $(FUZZ_SHARED)
tests_fuzz_machine_SOURCES = tests/fuzz/machine.c $(FUZZ_SHARED)
tests_fuzz_saved_report_SOURCES = tests/fuzz/saved_report.c $(FUZZ_SHARED)
tests_fuzz_log_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_machine_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_saved_report_LDFLAGS = -fsanitize=fuzzer
CLEANFILES += $(EXTRA_PROGRAMS)

.PHONY: fuzzers
fuzzers: $(EXTRA_PROGRAMS)

# Tests

CLI_TESTS = \
	tests/cli/test_agree.py \
	tests/cli/test_browser.py \
	tests/cli/test_compare.py \
	tests/cli/test_dialects.py \
	tests/cli/test_diff.py \
	tests/cli/test_doctor.py \
	tests/cli/test_export.py \
	tests/cli/test_faults.py \
	tests/cli/test_figures.py \
	tests/cli/test_hook.py \
	tests/cli/test_layers.py \
	tests/cli/test_manual.py \
	tests/cli/test_models.py \
	tests/cli/test_names.py \
	tests/cli/test_ops.py \
	tests/cli/test_patterns.py \
	tests/cli/test_reading.py \
	tests/cli/test_recording.py \
	tests/cli/test_replay.py \
	tests/cli/test_rules.py \
	tests/cli/test_running.py \
	tests/cli/test_services.py \
	tests/cli/test_spans.py \
	tests/cli/test_terminal.py \
	tests/cli/test_tune.py \
	tests/cli/test_wall.py \
	tests/cli/test_what_if.py \
	tests/cli/test_workers.py

TESTS = $(CLI_TESTS)
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON) -B
AM_TESTS_ENVIRONMENT = DNNLENS_BUILD='$(abs_builddir)'; export DNNLENS_BUILD;

if HAVE_CHECK
TESTS += tests/unit-tests
check_PROGRAMS = tests/unit-tests
tests_unit_tests_SOURCES = \
	tests/unit/base.c \
	tests/unit/record.c \
	tests/unit/cost.c \
	tests/unit/generator.c tests/unit/generator.h \
	tests/unit/main.c \
	tests/unit/model.c \
	tests/unit/parser.c \
	tests/unit/structure.c \
	tests/unit/suites.h \
	tests/unit/trace.c
tests_unit_tests_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) -Wno-format-extra-args
tests_unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)
else
check-local:
	@echo 'The unit tests need the check library.' >&2; exit 1
endif

# Installed files, and the rest of the tarball

dist_man_MANS = man/dnnlens.1
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/dnnlens
nobase_dist_doc_DATA = README.md docs/architecture.md docs/diff.md docs/doctor.md docs/json.md docs/layers.md \
	docs/logs.md docs/models.md docs/modules.md docs/no-matmul.md docs/recording.md \
	docs/replay.md docs/report.png docs/speed.md docs/workers.md

EXTRA_DIST = bootstrap portable.sh bench src/embed.sh src/record/preload/versions.map $(EMBEDDED_FILES) \
	samples/bert.py samples/bert.log.gz samples/encoder.log.gz samples/encoder-own-matmul.log.gz \
	$(CLI_TESTS) tests/cli/support.py tests/cli/mock_blas.c tests/cli/mock_mkl.c \
	tests/cli/mock_server.c tests/data tests/fuzz/run.sh tests/fuzz/log.dict

dist-hook:
	rm -rf $(distdir)/bench/__pycache__
