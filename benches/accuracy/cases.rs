//! The cases: what is staged, and with which sizes.

use fastrand::Rng;

/// Every group is healthy for at least this long before its trouble begins.
const CALM_SECONDS: f64 = 90.0;
/// One triage is timed at a time.
const SECONDS_BETWEEN_TRIAGES: f64 = 1.8;
const PARTITIONS: [i32; 13] = [1, 2, 2, 3, 3, 4, 4, 6, 6, 8, 12, 24, 48];
const COMMIT_INTERVALS: [u64; 8] = [1, 1, 2, 3, 5, 5, 10, 30];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    BrokerFault,
    DataLoss,
    OffsetBeyondEnd,
    RetentionRisk,
    CrashLoop,
    NoConsumers,
    Rebalancing,
    OpenTransaction,
    StuckPartition,
    StalledGroup,
    HotPartition,
    SlowMember,
    ProducerSurge,
    UnderProvisioned,
    NeverCommitted,
    CatchingUp,
    Steady,
    Bursty,
    Skewed,
    Markers,
    QuietPartition,
    Assign,
}

/// Each kind, its right verdict, and how many cases of it there are.
pub const KINDS: [(Kind, &str, usize); 22] = [
    (Kind::BrokerFault, "broker_fault", 2),
    (Kind::DataLoss, "data_loss", 2),
    (Kind::OffsetBeyondEnd, "offset_beyond_end", 2),
    (Kind::RetentionRisk, "retention_risk", 2),
    (Kind::CrashLoop, "crash_loop", 4),
    (Kind::NoConsumers, "no_consumers", 3),
    (Kind::Rebalancing, "rebalancing", 3),
    (Kind::OpenTransaction, "open_transaction", 3),
    (Kind::StuckPartition, "stuck_partition", 4),
    (Kind::StalledGroup, "stalled_group", 3),
    (Kind::HotPartition, "hot_partition", 4),
    (Kind::SlowMember, "slow_member", 4),
    (Kind::ProducerSurge, "producer_surge", 3),
    (Kind::UnderProvisioned, "under_provisioned", 4),
    (Kind::NeverCommitted, "never_committed", 2),
    (Kind::CatchingUp, "catching_up", 3),
    (Kind::Steady, "healthy", 3),
    (Kind::Bursty, "healthy", 5),
    (Kind::Skewed, "healthy", 4),
    (Kind::Markers, "healthy", 4),
    (Kind::QuietPartition, "healthy", 4),
    (Kind::Assign, "healthy", 4),
];

/// Times are seconds from the start of the run.
#[derive(Clone, Debug)]
pub struct Case {
    /// Of both the group and its topic. It gives nothing away.
    pub name: String,
    pub kind: Kind,
    pub truth: &'static str,
    pub partitions: i32,
    pub members: i32,
    /// Records a second, over all partitions.
    pub rate: f64,
    /// How far the rate strays from second to second, as a share. With any noise, partitions are
    /// drawn at random too.
    pub noise: f64,
    pub commit_interval: u64,
    pub kip_848: bool,
    /// The partition that the trouble, the skew or the quiet is on.
    pub target: i32,
    /// From 0, the mildest form of its kind, to 1.
    pub severity: f64,
    pub onset: f64,
    pub triage_at: f64,
}

pub fn draw(seed: u64) -> Vec<Case> {
    let mut rng = Rng::with_seed(seed);
    let kinds = KINDS
        .into_iter()
        .flat_map(|(kind, truth, count)| std::iter::repeat_n((kind, truth), count));
    let mut cases: Vec<Case> = kinds
        .map(|(kind, truth)| one(kind, truth, &mut rng))
        .collect();
    rng.shuffle(&mut cases);
    cases.sort_by_key(|case| case.commit_interval);
    let mut previous: f64 = 0.0;
    for (index, case) in cases.iter_mut().enumerate() {
        let age = 60.0 + 4.0 * case.commit_interval as f64;
        case.name = format!("case-{index:02}");
        case.triage_at = (previous + SECONDS_BETWEEN_TRIAGES).max(CALM_SECONDS + age);
        case.onset = case.triage_at - age;
        previous = case.triage_at;
    }
    cases
}

fn one(kind: Kind, truth: &'static str, rng: &mut Rng) -> Case {
    use Kind::{
        BrokerFault, HotPartition, QuietPartition, Rebalancing, Skewed, SlowMember, StuckPartition,
    };
    let needs_peer_member = matches!(kind, SlowMember | Rebalancing);
    let needs_peer = needs_peer_member
        || matches!(
            kind,
            BrokerFault | HotPartition | StuckPartition | Skewed | QuietPartition
        );
    let partitions = PARTITIONS[rng.usize(usize::from(needs_peer)..PARTITIONS.len())];
    Case {
        name: String::new(),
        kind,
        truth,
        partitions,
        members: rng.i32(1 + i32::from(needs_peer_member)..=partitions.min(3)),
        rate: f64::from(partitions).max(15.0) * (1.0 + 2.0 * rng.f64()),
        noise: [0.0, 0.1, 0.25, 0.4][rng.usize(..4)],
        commit_interval: COMMIT_INTERVALS[rng.usize(..COMMIT_INTERVALS.len())],
        kip_848: rng.bool(),
        target: rng.i32(0..partitions),
        severity: rng.f64(),
        onset: 0.0,
        triage_at: 0.0,
    }
}

impl Case {
    /// The value between the mildest and the severest that this case has.
    pub fn scaled(&self, mildest: f64, severest: f64) -> f64 {
        mildest + (severest - mildest) * self.severity
    }

    /// How fast a member can read, as a multiple of its partitions' usual input. Zero is a stall.
    pub fn capacity(&self, member: i32, now: f64) -> f64 {
        match self.kind {
            Kind::Skewed | Kind::Markers | Kind::QuietPartition => 100.0,
            Kind::Bursty | Kind::Rebalancing => 3.0,
            _ if now < self.onset => 2.0,
            Kind::StalledGroup | Kind::DataLoss => 0.0,
            Kind::CatchingUp if now < (self.onset + self.triage_at) / 2.0 => 0.0,
            Kind::CatchingUp => self.scaled(1.4, 1.25),
            Kind::UnderProvisioned | Kind::RetentionRisk => self.scaled(0.75, 0.4),
            Kind::SlowMember if member == 0 => self.scaled(0.7, 0.3),
            _ => 2.0,
        }
    }

    /// The input that is spread evenly, and the input that goes to the target on top of it.
    pub fn input(&self, now: f64) -> (f64, f64) {
        let busiest_share = f64::from((self.partitions + self.members - 1) / self.members)
            / f64::from(self.partitions);
        match self.kind {
            Kind::Skewed => (self.rate * 0.3, self.rate * 0.7),
            Kind::ProducerSurge if now >= self.onset => (self.rate * self.scaled(3.0, 5.0), 0.0),
            Kind::HotPartition if now >= self.onset => {
                (self.rate, self.rate * busiest_share * self.scaled(2.5, 4.0))
            }
            _ => (self.rate, 0.0),
        }
    }

    /// Whether `began` has a true value to be compared with.
    pub fn has_start(&self) -> bool {
        self.truth != "healthy"
            && !matches!(
                self.kind,
                Kind::BrokerFault | Kind::NeverCommitted | Kind::OffsetBeyondEnd
            )
    }
}
