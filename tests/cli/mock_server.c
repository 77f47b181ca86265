// Prints as oneDNN does, from threads and processes. mock_server WAY [NUMBER...]
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 64 };

static int passes;

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void multiply(int k, int n) {
    double start = now_ms();
    while (now_ms() < start + 0.02) {
    }
    if (!getenv("ONEDNN_VERBOSE"))
        return;
    printf(
        "onednn_verbose,v1,%.4f,primitive,exec,cpu,matmul,gemm:jit,undef,src:f32::blocked:ab::f0 "
        "wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,,8x%d:%dx%d,%.4f\n",
        start, k, k, n, now_ms() - start);
    fflush(stdout);
}

// A pass has 8 calls, and 3 layers.
static void *serve(void *unused) {
    for (int pass = 0; pass < passes; pass++) {
        multiply(24, 64);
        for (int layer = 0; layer < 3; layer++) {
            multiply(64, 256);
            multiply(256, 64);
        }
        multiply(64, 10);
    }
    return unused;
}

static void serve_in_threads(int count) {
    pthread_t threads[MOST_THREADS];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, serve, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void serve_in_processes(int count, int threads) {
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            serve_in_threads(threads);
            _exit(0);
        }
    }
    while (wait(NULL) > 0) {
    }
}

// Its own lines stay in its buffer, or go to standard error.
static int talk(void) {
    errno = EDOM;
    printf("%s %d\n", "loading", 1);
    serve(NULL);
    fputs("ready\n", stderr);
    for (int i = 0; i < 4; i++) {
        puts("request");
        serve(NULL);
    }
    printf("%*d|\n", 5000, 7);
    return errno != EDOM;
}

int main(int count, char **arguments) {
    int numbers[3] = {1, 1, 1};
    for (int i = 2; i < count && i < 5; i++)
        numbers[i - 2] = (int)strtol(arguments[i], NULL, 10);
    const char *way = count > 1 ? arguments[1] : "";
    passes = numbers[0];
    if (strcmp(way, "talk") == 0)
        return talk();
    for (int descriptor = 0; strcmp(way, "daemon") == 0 && descriptor < 1024; descriptor++)
        close(descriptor);
    for (int i = 0; strcmp(way, "thread-per-request") == 0 && i < numbers[1]; i++)
        serve_in_threads(1);
    if (strcmp(way, "workers") == 0)
        serve_in_processes(numbers[1], numbers[2]);
    else if (strcmp(way, "thread-per-request") != 0)
        serve(NULL);
#ifdef _OPENMP
#pragma omp parallel num_threads(3)
    multiply(5, 7);
#endif
    return 0;
}
