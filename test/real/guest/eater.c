/*
 * The one program in the pods of test/real.
 *
 *   eater                 does nothing until it is stopped: a pod's sandbox
 *   eater use MIB         holds that much memory
 *   eater grow MIB MORE   holds the first, and takes 1 MiB more every 2 seconds until it has both
 *   eater fill MIB FILE   writes a file of that size, and exits
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, MIB = 1 << 20, MOST_MIB = 1 << 16, SECONDS_FOR_A_MIB = 2 };

static size_t parse_mib(const char *text)
{
    char *end = NULL;
    const uint64_t mib = strtoull(text, &end, 10);

    if (end == text || *end != '\0' || mib == 0 || mib > MOST_MIB)
        errx(EXIT_FAILURE, "%s is not a size from 1 to %d", text, MOST_MIB);
    return (size_t)mib * MIB;
}

static void use(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    /* Only for speed: a page fault is slow under emulation. */
    (void)madvise(memory, bytes, MADV_HUGEPAGE);
    for (size_t at = 0; at < bytes; at += PAGE)
        memory[at] = 1;
}

static void fill(size_t bytes, const char *path)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    if (file < 0)
        err(EXIT_FAILURE, "%s", path);
    errno = posix_fallocate(file, 0, (off_t)bytes);
    if (errno != 0)
        err(EXIT_FAILURE, "%s", path);
}

static void stop(int number)
{
    (void)number;
    _exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    /* A container's first process ignores a signal that it has no handler for. */
    (void)signal(SIGTERM, stop);

    if (argc == 4 && strcmp(argv[1], "fill") == 0) {
        fill(parse_mib(argv[2]), argv[3]);
        return EXIT_SUCCESS;
    }
    if (argc == 3 && strcmp(argv[1], "use") == 0) {
        use(parse_mib(argv[2]));
    } else if (argc == 4 && strcmp(argv[1], "grow") == 0) {
        use(parse_mib(argv[2]));
        for (size_t left = parse_mib(argv[3]); left > 0; left -= MIB) {
            (void)sleep(SECONDS_FOR_A_MIB);
            use(MIB);
        }
    } else if (argc != 1) {
        errx(EXIT_FAILURE, "usage: eater [use MIB | grow MIB MORE | fill MIB FILE]");
    }
    for (;;)
        (void)pause();
}
