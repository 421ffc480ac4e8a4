/* The start of an SPE program that launch.c runs: `run` gets the name of what to do. */
#include "cell.h"
#include "check.h"

#include <spu_mfcio.h>
#include <stddef.h>
#include <string.h>

#define ADDRESS_OF(member) (shared + offsetof(struct shared, member))
#define IS(text) (strcmp(name, text) == 0)

static unsigned long long shared;
static int id;
static uint32_t buffer[CHUNK_WORDS] __attribute__((aligned(128)));

static void run(const char *name);

static void wait_for(unsigned tag)
{
    mfc_write_tag_mask(1u << tag);
    mfc_read_tag_status_all();
}

int main(unsigned long long context, unsigned long long argp, unsigned long long envp)
{
    char name[32] __attribute__((aligned(16)));
    (void)context;
    shared = argp;
    id = (int)envp;
    mfc_get(name, ADDRESS_OF(name), sizeof name, 31, 0, 0);
    wait_for(31);
    run(name);
}
