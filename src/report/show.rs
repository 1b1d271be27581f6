//! The three columns as text.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::audit::{Node, Review};
use crate::model::text::{clip, join, printable};

const MAX_COLUMN: usize = 48;

struct Line<'a> {
    node: &'a Node,
    depth: usize,
    cells: [String; 4],
}

fn flatten<'a>(nodes: &'a [Node], depth: usize, lines: &mut Vec<Line<'a>>) {
    for node in nodes.iter().filter(|node| !node.is_unset()) {
        let label = format!("{}{}", "  ".repeat(depth), node.label);
        let cells = [
            label,
            node.cell_text(0),
            node.cell_text(1),
            node.cell_text(2),
        ];

        lines.push(Line { node, depth, cells });
        flatten(&node.children, depth + 1, lines);
    }
}

pub fn print(out: &mut impl Write, audit: &dyn Review) -> io::Result<()> {
    let trees = audit.trees(false);
    for index in 0..audit.resource_count() {
        let resource = audit.resource(index);
        let tree = trees(index);
        let mut lines = Vec::new();
        writeln!(
            out,
            "{}{}",
            resource.address,
            resource
                .location
                .map(|at| format!("  {at}"))
                .unwrap_or_default()
        )?;

        resource
            .remarks
            .iter()
            .try_for_each(|remark| writeln!(out, "  unchecked: {}", printable(remark)))?;

        flatten(&tree, 0, &mut lines);
        let heading = ["", "config", "state", "live"].map(String::from);
        let widest = |column: usize| {
            lines
                .iter()
                .map(|line| &line.cells)
                .chain([&heading])
                .map(|cells| cells[column].width())
                .max()
        };

        let widths: [usize; 4] =
            std::array::from_fn(|column| widest(column).unwrap_or(0).min(MAX_COLUMN));
        let row = |cells: &[String; 4]| {
            let padded = |(cell, width): (&String, usize)| {
                let cell = clip(cell, width);
                format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width())))
            };

            join(cells.iter().zip(widths).map(padded), "  ")
                .trim_end()
                .to_owned()
        };

        writeln!(out, "    {}", row(&heading))?;
        for Line { node, depth, cells } in &lines {
            let verdict = node
                .verdict
                .map(|verdict| format!("  <- {verdict}"))
                .unwrap_or_default();

            writeln!(out, "  {} {}{verdict}", node.mark(), row(cells))?;
            notes(out, node, &"  ".repeat(depth + 3))?;
        }

        writeln!(out)?;
    }

    Ok(())
}

/// What a column has no room for: values that differ and were cut, why one is unknown, and where one came from.
fn notes(out: &mut impl Write, node: &Node, indent: &str) -> io::Result<()> {
    for (column, side) in ["config", "state", "live"]
        .iter()
        .enumerate()
        .filter(|_| node.children.is_empty())
    {
        let whole = node.cells[column].to_string();
        if (node.differs && whole.width() > MAX_COLUMN)
            || (whole != node.cell_text(column) && !node.provenance.is_empty() && column == 0)
        {
            writeln!(out, "{indent}{side}: {whole}")?;
        }
    }

    // A literal that stands at the attribute has nothing to add.
    if node.provenance.len() > 1 {
        node.provenance.iter().try_for_each(|hop| {
            writeln!(out, "{indent}{}from {hop}", "  ".repeat(hop.depth.into()))
        })?;
    }

    Ok(())
}
