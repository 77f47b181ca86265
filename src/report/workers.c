#include "report/workers.h"

#include <sys/param.h>

#define WORKERS(COLUMN)                                                                            \
    COLUMN(rank, "RANK", COUNT, ALWAYS, worker->process->rank)                                     \
    COLUMN(pid, "PID", COUNT, ALWAYS, worker->process->pid)                                        \
    COLUMN(threads, "THREADS", COUNT, 4, worker->threads)                                          \
    COLUMN(passes, "PASSES", COUNT, ALWAYS, worker->passes)                                        \
    COLUMN(mean_ms, "MEAN PASS ms", MS, ALWAYS, worker->mean)                                      \
    COLUMN(communication_ms, "COMMUNICATION ms", MS, 8, worker->communication)                     \
    COLUMN(data_ms, "DATA ms", MS, 7, worker->data)                                                \
    COLUMN(cpu_wait_ms, "CPU WAIT ms", MS, 6, worker->without_cpu)                                 \
    COLUMN(gil_wait_ms, "GIL WAIT ms", MS, 5, worker->gil)                                         \
    COLUMN(command, "COMMAND", TEXT, HIDDEN, worker->process->command)

static void fill_worker(const void *context, size_t index, Row *row) {
    const Worker *worker = &((const Workers *)context)->all.items[index];
    WORKERS(FILL_COLUMN)
    row_show(row, true, "pid", label_printf("%u", worker->process->pid));
}

Table workers_table(const Workers *workers) {
    return TABLE(WORKERS, workers->all.count, fill_worker, workers);
}

void describe_workers(const Structure *structure, Text *text) {
    const Stream *stream = structure->stream;
    size_t processes = 0;
    for (size_t i = stream->first_worker; i < stream->threads.count; i++)
        processes += i == stream->first_worker ||
                     stream->threads.items[i]->process != stream->threads.items[i - 1]->process;
    size_t threads = stream_worker_count(stream);
    if (threads > 1)
        text_join(text, "\n", "These figures cover %s%s%s.",
                  threads > processes ? COUNTED(threads, "thread") : "",
                  threads > processes ? " in " : "",
                  processes > 1 ? COUNTED(processes, "process") : "one process");
    Tally others = {0};
    size_t count = 0;
    for (size_t i = 0; i < stream->first_worker; i++) {
        if (stream->threads.items[i]->kind_count) {
            tally_add(&others, stream->threads.items[i]->logged);
            count++;
        }
    }
    if (others.ns > stream->logged.ns / 100)
        text_join(text, "\n",
                  "%s made calls but ran no pass, as a data loader's workers do. Their %s count as "
                  "set-up.",
                  COUNTED(count, "other thread"), DURATION(others.ns));
}

void workers_print(Page *page, const Structure *structure, size_t most) {
    AUTO(workers_free) Workers workers = workers_new(structure);
    if (workers.working < 2)
        return;
    Table table = workers_table(&workers);
    table.row_count = MIN(workers.working, most);
    Worker sum = {0};
    for (const Worker *worker = workers.all.items; worker < workers.all.items + table.row_count;
         worker++) {
        sum.communication += worker->communication > 0;
        sum.data += worker->data > 0;
        sum.without_cpu += worker->without_cpu > 0;
        sum.gil += worker->gil > 0;
    }
    table_choose(&table, FORMATTED("%spid threads passes mean_ms%s%s%s%s",
                                   isnan(workers.all.items->process->rank) ? "" : "rank ",
                                   sum.communication > 0 ? " communication_ms" : "",
                                   sum.data > 0 ? " data_ms" : "",
                                   sum.without_cpu > 0 ? " cpu_wait_ms" : "",
                                   sum.gil > 0 ? " gil_wait_ms" : ""));
    page_gap(page);
    table_print(page, table);
    if (table.row_count < workers.working)
        page_text(page, "and %s; dnnlens layers --top all shows them",
                  COUNTED(workers.working - table.row_count, "more process"));
    if (sum.communication + sum.data + sum.without_cpu + sum.gil > 0)
        page_text(
            page,
            "The times to the right of the mean are each process's totals divided by its passes. "
            "They include the time between passes, and waits within logged calls.");
    page_gap(page);
}
