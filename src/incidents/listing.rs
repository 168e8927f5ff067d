//! An incident's row in the index of `serve`.

use crate::config::Remembered;
use crate::model::access::{Audience, Resource, Resources};
use crate::model::finding::name_of;
use crate::model::incident::{Incident, Subject};
use crate::store::backend::{List, Row};
use crate::store::{Store, StoreError};

pub fn audience(incident: &Incident) -> Audience {
    let subject = match &incident.subject {
        Subject::Group(name) => Resource::Group(name),
        Subject::Connector(name) => Resource::Connector(name),
        Subject::Cluster => Resource::Cluster,
    };
    let (id, address) = (incident.cluster.as_deref(), incident.address.as_deref());
    Audience {
        cluster_names: Remembered::cluster_names(&incident.connection, id, address),
        named: Resources::from_iter([subject]),
        contents: Resources::default(),
    }
}

/// The row holds only what finds the incident, which is small enough to read.
pub fn add_to_list(store: &Store, incident: &Incident) -> Result<(), StoreError> {
    let trouble = incident.trouble.iter();
    let kinds = trouble.flat_map(|it| [it.verdict, it.cause]);
    let mut tags = Vec::from_iter(kinds.map(|kind| format!("verdict:{}", name_of(kind))));
    tags.dedup();
    tags.push(format!("status:{}", name_of(incident.status())));
    let row = Row {
        id: incident.id.clone(),
        scope: serde_json::to_string(&audience(incident))?,
        tags,
        json: "null".into(),
    };
    store.backend().listings.put(List::Incidents, &row)
}
