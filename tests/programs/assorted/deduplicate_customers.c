// Finds duplicate customer records: compares pairs within each postal district by
// Jaro-Winkler and edit distance, then merges the matches with union-find.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define RECORD_COUNT 400
#define DISTRICTS 8
#else
#define RECORD_COUNT 7200
#define DISTRICTS 40
#endif
#define FIELD 32

typedef struct {
    int id, person, district, birth_year;
    char given[FIELD], surname[FIELD], street[FIELD];
} Customer;

typedef struct { int a, b; double score; } Match;
typedef struct { Match *items; size_t len, cap; } MatchList;

static Customer customers[RECORD_COUNT];
static int parent[RECORD_COUNT];
static uint64_t state = 1977;

static int pick(int n) {
    state = state * 2862933555777941757u + 3037000493u;
    return (int)(state >> 33) % n;
}

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }

static void make_word(char *out, int syllables) {
    static const char *parts[] = {"an", "ber", "cha", "do", "el", "fin", "gar", "ho", "is", "jo",
                                  "ka", "lin", "mar", "ne", "ol", "pe", "ri", "son", "ta", "vic"};
    out[0] = '\0';
    while (syllables-- > 0) strcat(out, parts[pick(20)]);
}

static void add_typo(char *s) {
    int len = (int)strlen(s), pos = pick(len);
    if (len > 4 && pick(2)) memmove(s + pos, s + pos + 1, len - pos);
    else s[pos] = (char)('a' + pick(26));
}

static void generate(void) {
    for (int i = 0; i < RECORD_COUNT; i++) {
        Customer *c = &customers[i];
        if (i > 0 && pick(5) == 0) {
            *c = customers[pick(i)];
            add_typo(pick(2) ? c->given : c->surname);
            if (pick(2)) add_typo(c->street);
        } else {
            c->person = i;
            c->district = pick(DISTRICTS);
            c->birth_year = 1940 + pick(65);
            make_word(c->given, 2 + pick(2));
            make_word(c->surname, 2 + pick(3));
            make_word(c->street, 2 + pick(2));
            strcat(c->street, pick(2) ? " road" : " street");
        }
        c->id = i;
    }
}

static double jaro_winkler(const char *a, const char *b) {
    int la = (int)strlen(a), lb = (int)strlen(b), reach = max(la, lb) / 2 - 1;
    bool used_a[FIELD] = {false}, used_b[FIELD] = {false};
    int common = 0, swaps = 0, prefix = 0;
    for (int i = 0; i < la; i++) {
        for (int j = max(0, i - reach); j < min(lb, i + reach + 1); j++) {
            if (!used_b[j] && a[i] == b[j]) {
                used_a[i] = used_b[j] = true;
                common++;
                break;
            }
        }
    }
    if (common == 0) return 0;
    for (int i = 0, j = 0; i < la; i++) {
        if (!used_a[i]) continue;
        while (!used_b[j]) j++;
        if (a[i] != b[j++]) swaps++;
    }
    while (prefix < 4 && a[prefix] && a[prefix] == b[prefix]) prefix++;
    double jaro = ((double)common / la + (double)common / lb + 1 - swaps / (2.0 * common)) / 3;
    return jaro + 0.1 * prefix * (1 - jaro);
}

static double edit_similarity(const char *a, const char *b) {
    int la = (int)strlen(a), lb = (int)strlen(b), d[FIELD][FIELD];
    for (int i = 0; i <= la; i++) d[i][0] = i;
    for (int j = 0; j <= lb; j++) d[0][j] = j;
    for (int i = 1; i <= la; i++)
        for (int j = 1; j <= lb; j++)
            d[i][j] = min(min(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
    return 1 - (double)d[la][lb] / max(la, lb);
}

static void push(MatchList *list, Match m) {
    if (list->len == list->cap) {
        list->cap = list->cap ? 2 * list->cap : 64;
        list->items = realloc(list->items, list->cap * sizeof m);
        if (!list->items) exit(1);
    }
    list->items[list->len++] = m;
}

static int find(int x) {
    return parent[x] == x ? x : (parent[x] = find(parent[x]));
}

static int by_district(const void *p, const void *q) {
    const Customer *a = p, *b = q;
    return a->district != b->district ? a->district - b->district : a->id - b->id;
}

int main(void) {
    MatchList matches = {0};
    long compared = 0;
    generate();
    qsort(customers, RECORD_COUNT, sizeof(Customer), by_district);

    for (int i = 0; i < RECORD_COUNT; i++) {
        const Customer *a = &customers[i];
        for (int j = i + 1; j < RECORD_COUNT && customers[j].district == a->district; j++) {
            const Customer *b = &customers[j];
            double score = 0.25 * jaro_winkler(a->given, b->given) + 0.35 * jaro_winkler(a->surname, b->surname) +
                           0.3 * edit_similarity(a->street, b->street) + 0.1 * (a->birth_year == b->birth_year);
            compared++;
            if (score > 0.86) push(&matches, (Match){i, j, score});
        }
    }

    int correct = 0, people = 0;
    uint64_t checksum = 0;
    for (int i = 0; i < RECORD_COUNT; i++) parent[i] = i;
    for (size_t k = 0; k < matches.len; k++) {
        Match m = matches.items[k];
        int ra = find(m.a), rb = find(m.b);
        parent[max(ra, rb)] = min(ra, rb);
        correct += customers[m.a].person == customers[m.b].person;
        checksum = checksum * 31 + (uint64_t)(m.score * 1e6);
    }
    for (int i = 0; i < RECORD_COUNT; i++) {
        people += find(i) == i;
        checksum = checksum * 31 + customers[find(i)].id;
    }
    printf("%ld pairs compared, %zu matched, %d correctly\n", compared, matches.len, correct);
    printf("%d records, %d distinct people\n", RECORD_COUNT, people);
    printf("checksum %016llx\n", (unsigned long long)checksum);
    free(matches.items);
    return 0;
}
