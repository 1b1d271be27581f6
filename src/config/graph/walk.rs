//! Visits many nodes at once, each after those that it depends on.

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::{Graph, NodeId};

impl Graph {
    /// Starts `visit` for each node as soon as the visits of its dependencies have ended. Dropping the future cancels it.
    pub async fn walk<Visit: Future<Output = ()>>(&self, visit: impl Fn(NodeId) -> Visit) {
        let start = |node: NodeId| {
            let visiting = visit(node);
            async move {
                visiting.await;
                node
            }
        };

        let mut unmet = vec![0_usize; self.order.len()];
        for dependant in self.order.iter().flat_map(|node| self.waiting_for(*node)) {
            unmet[dependant.index()] += 1;
        }

        let first = self.order.iter().filter(|node| unmet[node.index()] == 0);
        let mut running: FuturesUnordered<_> = first.copied().map(start).collect();
        while let Some(done) = running.next().await {
            for dependant in self.waiting_for(done) {
                unmet[dependant.index()] -= 1;
                if unmet[dependant.index()] == 0 {
                    running.push(start(dependant));
                }
            }
        }
    }

    /// Leaves out the edge that closes a cycle. The evaluator reports the cycle if it comes to follow that edge.
    fn waiting_for(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let rank = self.ranks[node.index()];
        self.dependants(node)
            .filter(move |dependant| self.ranks[dependant.index()] > rank)
    }
}
