// Finds near-duplicate documents by comparing MinHash signatures of their character shingles.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define DOCUMENTS 40
#define MEAN_LENGTH 100
#else
#define DOCUMENTS 6000
#define MEAN_LENGTH 1500
#endif
#define HASHES 96
#define SHINGLE 6

typedef struct {
    char *text;
    uint32_t signature[HASHES];
} Document;

typedef struct {
    int first, second, agreeing;
} Pair;

static uint64_t multiplier[HASHES], increment[HASHES];
static uint64_t rng_state = 0x2545f4914f6cdd1dULL;

static uint64_t xorshift(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 7;
    rng_state ^= rng_state << 17;
    return rng_state;
}

static char *write_text(const char *original)
{
    size_t length = original ? strlen(original) : MEAN_LENGTH / 2 + xorshift() % MEAN_LENGTH;
    char *text = malloc(length + 1);
    for (size_t i = 0; i < length; i++) {
        uint64_t r = xorshift();
        text[i] = original && r % 50 ? original[i] : "etaoin shrdlu cm"[r >> 60];
    }
    text[length] = 0;
    return text;
}

static uint32_t fnv1a(const char *s, size_t n)
{
    uint32_t h = 2166136261u;
    for (size_t i = 0; i < n; i++)
        h = (h ^ (unsigned char)s[i]) * 16777619u;
    return h;
}

static void sign(Document *doc)
{
    size_t length = strlen(doc->text);
    for (int k = 0; k < HASHES; k++)
        doc->signature[k] = UINT32_MAX;
    for (size_t i = 0; i + SHINGLE <= length; i++) {
        uint32_t shingle = fnv1a(doc->text + i, SHINGLE);
        for (int k = 0; k < HASHES; k++) {
            uint32_t h = (uint32_t)((multiplier[k] * shingle + increment[k]) >> 32);
            if (h < doc->signature[k])
                doc->signature[k] = h;
        }
    }
}

static int agreement(const Document *a, const Document *b)
{
    int same = 0;
    for (int k = 0; k < HASHES; k++)
        if (a->signature[k] == b->signature[k])
            same++;
    return same;
}

int main(void)
{
    Document *docs = calloc(DOCUMENTS, sizeof(Document));
    Pair *pairs = NULL;
    size_t count = 0, capacity = 0;
    for (int k = 0; k < HASHES; k++) {
        multiplier[k] = xorshift() | 1;
        increment[k] = xorshift();
    }
    for (int i = 0; i < DOCUMENTS; i++)
        docs[i].text = write_text(i % 8 == 7 ? docs[xorshift() % i].text : NULL);

    for (int i = 0; i < DOCUMENTS; i++)
        sign(&docs[i]);

    for (int i = 0; i < DOCUMENTS; i++) {
        for (int j = i + 1; j < DOCUMENTS; j++) {
            int same = agreement(&docs[i], &docs[j]);
            if (2 * same < HASHES)
                continue;
            if (count == capacity) {
                capacity = capacity ? 2 * capacity : 16;
                pairs = realloc(pairs, capacity * sizeof(Pair));
            }
            pairs[count++] = (Pair){ i, j, same };
        }
    }

    uint32_t check = 0;
    for (size_t p = 0; p < count; p++)
        check = check * 1000003u + pairs[p].first * 31 + pairs[p].second * 7 + pairs[p].agreeing;
    printf("%zu similar pairs, checksum %08x\n", count, check);
    for (int i = 0; i < DOCUMENTS; i++)
        free(docs[i].text);
    free(docs);
    free(pairs);
    return 0;
}
