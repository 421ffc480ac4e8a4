/* Smith-Waterman local alignment (affine gaps) of a few protein queries
   against a synthetic database; lists the best hits of each query. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define NDB 30
#define NQUERY 2
#else
#define NDB 700
#define NQUERY 4
#endif
#define GAP_OPEN 11
#define GAP_EXT 1
#define MAX(a, b) ((a) > (b) ? (a) : (b))

struct seq {
	char name[24];
	char *res;
	int len;
};

struct hit {
	int target, score, qend, tend;
};

static const char amino[] = "AGSTPCILMVFWYDENQHKR";
static const char family[] = "00001233334445555666";
static int subst[26][26];
static unsigned long long seed = 88172645463325252ULL;

static int roll(int n)
{
	seed ^= seed << 13;
	seed ^= seed >> 7;
	seed ^= seed << 17;
	return (int)((seed >> 20) % (unsigned)n);
}

static void *xcalloc(size_t n, size_t size)
{
	void *p = calloc(n, size);
	if (p == NULL) {
		fprintf(stderr, "out of memory\n");
		exit(1);
	}
	return p;
}

static void random_seq(struct seq *s, const char *prefix, int id, int len)
{
	snprintf(s->name, sizeof s->name, "%s%04d", prefix, id);
	s->res = xcalloc(len + 1, 1);
	s->len = len;
	for (int i = 0; i < len; i++)
		s->res[i] = amino[roll(20)];
}

/* copy a mutated stretch of src into dst */
static void plant(struct seq *dst, const struct seq *src)
{
	int i = roll(src->len / 2), j = roll(dst->len / 2);

	while (i < src->len && j < dst->len) {
		int r = roll(100);
		if (r >= 3 && r < 65)
			dst->res[j] = src->res[i];
		if (r >= 3)
			j++;
		if (r < 97)
			i++;
	}
}

static void align(const struct seq *q, const struct seq *t, struct hit *out)
{
	int *h = xcalloc(t->len + 1, sizeof *h);
	int *e = xcalloc(t->len + 1, sizeof *e);

	out->score = out->qend = out->tend = 0;
	for (int i = 1; i <= q->len; i++) {
		const int *row = subst[q->res[i - 1] - 'A'];
		int diag = 0, f = 0;
		for (int j = 1; j <= t->len; j++) {
			int v = diag + row[t->res[j - 1] - 'A'];
			e[j] = MAX(e[j] - GAP_EXT, h[j] - GAP_OPEN);
			f = MAX(f - GAP_EXT, h[j - 1] - GAP_OPEN);
			v = MAX(MAX(v, 0), MAX(e[j], f));
			diag = h[j];
			h[j] = v;
			if (v > out->score) {
				out->score = v;
				out->qend = i;
				out->tend = j;
			}
		}
	}
	free(h);
	free(e);
}

static int by_score(const void *pa, const void *pb)
{
	const struct hit *a = pa, *b = pb;
	return a->score != b->score ? b->score - a->score : a->target - b->target;
}

int main(void)
{
	struct seq query[NQUERY];
	struct seq *db = xcalloc(NDB, sizeof *db);
	struct hit *hits = xcalloc(NDB, sizeof *hits);
	unsigned long long sum = 0, cells = 0;
	int i, j;

	for (i = 0; i < 20; i++)
		for (j = 0; j < 20; j++)
			subst[amino[i] - 'A'][amino[j] - 'A'] =
			    i == j ? 4 + i % 4 : family[i] == family[j] ? 1 : -2;
	for (i = 0; i < NQUERY; i++)
		random_seq(&query[i], "query", i, 120 + roll(120));
	for (i = 0; i < NDB; i++) {
		random_seq(&db[i], "prot", i, 60 + roll(roll(5) ? 300 : 1000));
		if (roll(10) == 0)
			plant(&db[i], &query[roll(NQUERY)]);
	}

	for (i = 0; i < NQUERY; i++) {
		for (j = 0; j < NDB; j++) {
			hits[j].target = j;
			align(&query[i], &db[j], &hits[j]);
			cells += (unsigned long long)query[i].len * db[j].len;
		}
		qsort(hits, NDB, sizeof *hits, by_score);
		printf("%s:", query[i].name);
		for (j = 0; j < 3; j++)
			printf(" %s (%d)", db[hits[j].target].name, hits[j].score);
		putchar('\n');
		for (j = 0; j < NDB; j++) {
			sum = sum * 1000003 + hits[j].score * 4096 + hits[j].target;
			sum = sum * 1000003 + hits[j].qend * 4096 + hits[j].tend;
		}
	}
	printf("cells %llu\nchecksum %016llx\n", cells, sum);

	for (i = 0; i < NDB; i++)
		free(db[i].res);
	for (i = 0; i < NQUERY; i++)
		free(query[i].res);
	free(db);
	free(hits);
	return 0;
}
