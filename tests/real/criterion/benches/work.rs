use criterion::{Criterion, criterion_group, criterion_main};

fn benches(criterion: &mut Criterion) {
    criterion.bench_function("work/once", |bencher| bencher.iter(work::work));
}

criterion_group!(all, benches);
criterion_main!(all);
